import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

import { expectAccessible } from "../support/accessibility.ts";
import { expect, openDialog, press, test } from "../support/fixtures.ts";
import { failsUntilMended } from "../support/workflows.ts";

test("a webhook is tested, saved, told of a failure and removed", async ({ page, reprise, open }) => {
  const subjects: string[] = [];
  const receiver = createServer(async (request, response) => {
    subjects.push(((await json(request)) as { subject: string }).subject);
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  const origin = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;

  await open("/manage/settings/webhook");
  const dialog = await openDialog(page, "Add a webhook", "Edit Webhook");
  await press(dialog, "Save");
  await expect(dialog.getByLabel("Address")).toHaveAccessibleDescription(/Give an http/);
  await dialog.getByLabel("Address").fill(`${origin}/T0KEN`);
  await press(dialog, "Send a test");
  await expect(dialog).toContainText("The webhook took the test message.");
  await press(dialog, "Save");
  await expect(page.getByRole("region", { name: "Receiver" })).toContainText(origin);
  await expect(page.getByText("No alert can be sent.")).toBeHidden();
  expect(await page.content()).not.toContain("T0KEN");

  await reprise.runUntil("failed", failsUntilMended());
  await expect
    .poll(() => subjects)
    .toEqual(["[Reprise] Webhook test", "[Reprise] fragile: convert failed, gave up"]);

  const removal = await openDialog(page, "Remove", "Remove the webhook?");
  await expectAccessible(page);
  await press(removal, "Remove webhook");
  await expect(page.getByRole("heading", { name: "No webhook" })).toBeVisible();
  receiver.close();
});
