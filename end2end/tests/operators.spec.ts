import { expectAccessible } from "../support/accessibility.ts";
import {
  attempts,
  button,
  expect,
  instanceState,
  openDialog,
  press,
  summary,
  test,
} from "../support/fixtures.ts";
import { WAITS_FOR_GO, failsUntilMended } from "../support/workflows.ts";

const FAILS = `
workflow: brittle
tasks:
  - { name: work, command: test -e mended || exit 7 }
`;

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with scripts" : "without scripts", () => {
    test.use({ javaScriptEnabled });

    test("a cause leads to its instances, and only those that were confirmed are recovered", async ({
      page,
      open,
      reprise,
    }) => {
      const ids = [await reprise.runUntil("failed", FAILS), await reprise.runUntil("failed", FAILS)];
      await reprise.runUntil("failed", failsUntilMended());
      await open("/monitor");
      await page.getByRole("link", { name: "Causes" }).click();
      const causes = page.getByRole("list", { name: "Causes" }).getByRole("listitem");
      await expect(causes).toHaveText([/2 instances.*status 7/, /1 instance.*converter is broken/]);
      await page.getByRole("link", { name: "2 instances" }).click();
      await expect(page.locator("tbody tr")).toHaveCount(2);

      await press(page, "Recover…");
      await expect(summary(page)).toContainText("2 instances would be recovered");
      await expect(page.locator("tbody tr")).toHaveText(
        ids.map((id) => new RegExp(`${id}.*run “work” again`)),
      );
      const latecomer = await reprise.runUntil("failed", FAILS);
      await reprise.write("mended");
      await press(page, "Recover 2 instances");
      await expect(summary(page)).toContainText("2 instances recovered");
      await expect.poll(async () => (await reprise.instance(ids[1] ?? "")).state).toBe("completed");
      expect((await reprise.instance(latecomer)).state).toBe("failed");
    });

    test("a skip needs a note, which the page keeps with who and when", async ({ page, open, reprise }) => {
      await open(`/monitor/instances/${await reprise.runUntil("failed", failsUntilMended())}`);
      const dialog = await openDialog(page, "Skip convert", "Skip the task convert?");
      await dialog.getByLabel("Note").fill(" ");
      await press(dialog, "Skip task");
      await expect(dialog.getByRole("alert")).toContainText("Say why");
      await dialog.getByLabel("Note").fill("converted <b>by hand</b>");
      await press(dialog, "Skip task");
      await expect(summary(page)).toContainText(/skipped by admin at .* UTC: “converted <b>by hand<\/b>”/);
      await expect(page.locator("#node-convert")).toContainText("failed, skipped");
    });
  });
}

test("ticked instances are canceled, and a whole filter is aborted", async ({ page, open, reprise }) => {
  const [ticked, other] = [await reprise.runUntil("running", WAITS_FOR_GO), await reprise.start("patient")];
  await open("/monitor");
  await page.getByLabel(`Tick ${ticked}`).check();
  await reprise.runUntil("failed", FAILS);
  await expect(page.locator("tbody tr")).toHaveCount(3);
  await press(page, "Cancel…");
  await press(page, "Cancel 1 instance");
  await expect(summary(page)).toContainText("1 instance canceled");
  await reprise.write("go");
  await expect.poll(async () => (await reprise.instance(other)).state).toBe("completed");
  await expect.poll(async () => (await reprise.instance(ticked)).state).toBe("canceled");

  await open("/monitor");
  await page.getByLabel("Failure class").selectOption("other");
  await expect(page).toHaveURL(/class=other/);
  await press(page, "Abort…");
  await expect(summary(page)).toContainText("can never be recovered");
  await press(page, "Abort 1 instance");
  await expect(page.locator("tbody tr")).toHaveText([/Aborted.*brittle.*No rows were committed/]);
});

test("a bulk recovery names the risk of going out of order, and follows the choice", async ({
  page,
  open,
  reprise,
}) => {
  await reprise.runUntil("failed", failsUntilMended());
  await reprise.runUntil("failed", failsUntilMended());
  await open("/monitor/bulk?do=recover&state=failed");
  await expect(summary(page)).toContainText(/0 instances would be recovered, and 2 refused.*staging table/);
  await page.getByLabel("Recover out of order").check();
  await reprise.write("mended");
  await press(page, "Recover 2 instances");
  await expect(summary(page)).toContainText("2 instances recovered.");
});

test("a held connection shows on every page, and its work goes on at the release", async ({
  page,
  open,
  reprise,
}) => {
  await reprise.write("dwh.db");
  await reprise.api("PUT", "/connections/dwh", { url: "sqlite:dwh.db" });
  await open("/manage/connections/dwh");
  const dialog = await openDialog(page, "Hold", "Hold dwh");
  await dialog.getByLabel("Note").fill("new disks");
  await expectAccessible(page);
  await press(dialog, "Hold connection");
  await expect(page.getByRole("region", { name: "Hold" })).toContainText(
    /held by admin.*new disks.*It is quiet/,
  );

  const id = await reprise.runUntil(
    "waiting",
    "workflow: ask\ntasks: [{ name: q, sql: { connection: dwh, run: SELECT 1 } }]",
  );
  await open(`/monitor/instances/${id}`);
  await expect(summary(page)).toContainText(/connection dwh, which is held.*new disks/);
  const banner = page.getByRole("complementary", { name: "Held connections" });
  await expect(banner).toContainText("1 task waiting");
  await banner.getByRole("link").click();
  await press(page, "Release");
  await expect(banner).toHaveCount(0);
  await expect.poll(async () => (await reprise.instance(id)).state).toBe("completed");
});

test("the graph and the timeline follow the states, and lead to each task", async ({
  page,
  open,
  reprise,
}) => {
  await open(`/monitor/instances/${await reprise.runUntil("failed", failsUntilMended())}`);
  const nodes = page.locator("#graph a");
  await expect(nodes).toHaveText([/prepare.*completed/, /convert.*failed/, /send.*not started/]);
  await reprise.write("mended");
  await press(await openDialog(page, "Recover", "Recover fragile"), "Recover");
  await expect(nodes).toHaveText([/completed/, /completed/, /completed/]);
  await expect(page.locator("#timeline a")).toHaveCount(4);
  await page.locator("#node-send").click();
  await expect(attempts(page, "send").locator("figure")).toContainText("sent");
  await page.getByRole("link", { name: /^convert #1: failed/ }).click();
  await expect(attempts(page, "convert").locator("figure")).toContainText("the converter is broken");
});

test("among a thousand tasks, the one that failed is one press away", async ({ page, open, reprise }) => {
  const tasks = Array.from({ length: 1000 }, (_, index) =>
    index === 900 ? "  - { name: t900, command: exit 1 }" : `  - { name: t${index}, assignment: { n: "1" } }`,
  );
  await open(
    `/monitor/instances/${await reprise.runUntil("failed", `workflow: long\ntasks:\n${tasks.join("\n")}`)}`,
  );
  for (const part of [instanceState(page), button(page, "Recover"), summary(page)]) {
    await expect(part).toBeInViewport({ ratio: 1 });
  }
  await expect(page.locator("#graph a")).toHaveCount(1000);
  await page.getByRole("list", { name: "Tasks" }).getByRole("link", { name: "t900" }).click();
  await expect(page.locator("#node-t900")).toBeInViewport();
});
