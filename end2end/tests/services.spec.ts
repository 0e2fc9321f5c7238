import { expectAccessible } from "../support/accessibility.ts";
import { expect, openDialog, press, summary, test } from "../support/fixtures.ts";
import { QUICK } from "../support/workflows.ts";

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("a disabled task runner shows on every page until it is enabled", async ({
      page,
      open,
      reprise,
    }) => {
      await open("/manage/services");
      await expect(page.locator("#node-node-a")).toContainText("Up");
      const dialog = await openDialog(page, "Disable the task runner", "Disable the task runner?");
      await expect(dialog).toContainText("Running tasks finish");
      if (javaScriptEnabled) await expectAccessible(page);
      await dialog.getByLabel("Note").fill("<b>upgrade</b>");
      await press(dialog, "Disable");
      const card = page.getByRole("region", { name: "Task runner" });
      await expect(card).toContainText("Disabled by admin");
      if (javaScriptEnabled) await expectAccessible(page);

      const id = await reprise.runUntil("waiting", QUICK);
      await open(`/monitor/instances/${id}`);
      await expect(summary(page)).toContainText("No task starts until it is enabled");
      const banner = page.getByRole("complementary", { name: "Disabled services" });
      await expect(banner).toContainText("<b>upgrade</b>");
      await banner.getByRole("link", { name: "The task runner is disabled" }).click();
      await expect(card.getByRole("definition")).toContainText(["0", "0", "1"]);
      await press(page, "Enable the task runner");
      await expect(banner).toHaveCount(0);
      await expect.poll(async () => (await reprise.instance(id)).state).toBe("completed");
    });
  });
}

test("a disabled mailer is why no alert can be sent", async ({ page, open, reprise }) => {
  await reprise.changeRecoverySettings({ send_email_alert: true, emails_to_alert: ["a@example.com"] });
  await open("/manage/services");
  await press(await openDialog(page, "Disable the mailer", "Disable the mailer?"), "Disable");
  await expect(page.locator("#no-alerts")).toContainText("The mailer was disabled by admin");
});
