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
import type { Reprise } from "../support/reprise.ts";
import { WAITS_FOR_GO, failsUntilMended } from "../support/workflows.ts";

const ROWS = 600_000;

/** Starts a load that commits often, and so takes seconds. Returns once it has committed. */
async function startLoad(reprise: Reprise): Promise<string> {
  const rows = Array.from({ length: ROWS }, (_, index) => `${index + 1},order number ${index + 1}\n`);
  await reprise.write("orders.csv", `id,note\n${rows.join("")}`);
  const id = await reprise.runUntil(
    "running",
    `
workflow: orders
tasks:
  - name: fetch
    command: echo fetched
  - name: load
    mapping:
      source: { file: orders.csv }
      target: { url: "sqlite:warehouse.db", table: orders }
      commit_rows: 1000
`,
  );
  await expect.poll(async () => (await written(reprise, id))[0] ?? 0, { intervals: [20] }).toBeGreaterThan(0);
  return id;
}

/** By each attempt of the load. */
async function written(reprise: Reprise, id: string): Promise<number[]> {
  const loads = (await reprise.instance(id)).attempts.filter((attempt) => attempt.task === "load");
  return loads.map((attempt) => attempt.rows?.written ?? 0);
}

test("a load that kill -9 cut short is recovered from the page that was watching it", async ({
  page,
  open,
  reprise,
}) => {
  await open("/monitor");
  const id = await startLoad(reprise);
  await reprise.kill();
  const unreachable = page.getByText("The server cannot be reached");
  await expect(unreachable).toBeVisible();

  await reprise.serve();
  await expect(page.locator("tbody tr")).toContainText("Interrupted");
  await expect(unreachable).toBeHidden();
  await page.getByRole("link", { name: "orders" }).click();
  await expect(summary(page)).toContainText("resume “load” from the last checkpoint");
  await expect(attempts(page, "load")).toContainText("Runtime Service Process Failure");

  const dialog = await openDialog(page, "Recover", "Recover orders");
  await expect(dialog.getByRole("listitem")).toHaveText([/Keep.*fetch/, /Resume.*load/]);
  await expect(dialog).toContainText("Commands and mail may be repeated");
  await press(dialog, "Recover");
  await expect(instanceState(page)).toHaveText("Completed", { timeout: 90_000 });

  const [before = 0, after = 0] = await written(reprise, id);
  expect(before + after).toBe(ROWS);
  await expect(summary(page)).toContainText("600,000 rows written");
  await expect(attempts(page, "fetch")).toHaveCount(1);
  await expect(attempts(page, "load")).toHaveText([
    /Interrupted.*UTC.*node-a/,
    new RegExp(`Completed.*Resumed after ${before.toLocaleString("en-US")} rows`),
  ]);
  await expect(page.getByRole("region", { name: "Receipt" })).toContainText(
    `Recovery saved reading ${before.toLocaleString("en-US")} rows again`,
  );
});

test("on a phone, what broke and what Recover will do need no scrolling", async ({ page, open, reprise }) => {
  await page.setViewportSize({ width: 390, height: 664 });
  await open(`/monitor/instances/${await reprise.runUntil("failed", failsUntilMended())}`);
  await expect(summary(page)).toContainText(/status 3.*200\s+the converter is broken.*run “convert” again/s);
  for (const part of [instanceState(page), button(page, "Recover"), summary(page)]) {
    await expect(part).toBeInViewport({ ratio: 1 });
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await expect(attempts(page, "prepare")).toContainText("batch=17");
});

test("Recover offers a choice only when it applies, and shows the plan for it", async ({
  page,
  open,
  reprise,
}) => {
  const id = await reprise.runUntil("failed", failsUntilMended());
  await open(`/monitor/instances/${id}`);
  const dialog = await openDialog(page, "Recover", "Recover fragile");
  await expect(dialog.getByLabel("Definition")).toHaveCount(0);
  await expect(dialog.getByLabel("Recover out of order")).toHaveCount(0);
  await page.keyboard.press("Escape");
  await expect(button(page, "Recover")).toBeFocused();
  await expect(page).toHaveURL(new RegExp(`${id}$`));

  await reprise.runUntil("failed", failsUntilMended("manual", "echo sent anew"));
  await expect(summary(page)).toContainText("The definition has changed");
  await press(page, "Recover");
  await press(dialog, "Recover");
  await expect(dialog.getByRole("alert")).toHaveText([/Choose the definition/, /Tick this/]);
  await expect(dialog).toContainText(/command: echo sent.*command: echo sent anew.*staging table/s);
  await expect(dialog).toContainText(/For the business date \d{4}-/);
  await expectAccessible(page);
  await page.setViewportSize({ width: 390, height: 500 });
  const hidden = await dialog.locator("#plan").evaluate((plan) => plan.scrollHeight - plan.clientHeight);
  expect(hidden).toBe(0);

  await dialog.getByLabel("Definition").selectOption("current");
  await dialog.getByLabel("Recover out of order").check();
  await dialog.getByLabel("Start from").selectOption("prepare");
  await expect(dialog.getByRole("listitem").first()).toContainText("Run again");
  await reprise.write("mended");
  await press(dialog, "Recover");
  await expect(instanceState(page)).toHaveText("Completed");
  await expect(attempts(page, "prepare")).toHaveCount(2);
  await press(page, "Log of send #1");
  await expect(attempts(page, "send")).toContainText("sent anew");
});

test("an instance that cannot be recovered says why", async ({ page, open, reprise }) => {
  await open(`/monitor/instances/${await reprise.runUntil("failed", failsUntilMended("off"))}`);
  await expect(summary(page)).toContainText(/Not recoverable.*recovery: off/);
  await expect(button(page, "Recover")).toHaveCount(0);
});

test("Retry now ends a wait", async ({ page, open, reprise }) => {
  const attemptsAllowed = { ...(await reprise.recoverySettings()).attempts, other: 3 };
  await reprise.changeRecoverySettings({ attempts: attemptsAllowed, retry_interval_seconds: 3600 });
  await open(`/monitor/instances/${await reprise.runUntil("waiting", failsUntilMended("automatic"))}`);
  await expect(summary(page)).toContainText("Next attempt");
  await reprise.write("mended");
  await press(page, "Retry now");
  await expect(instanceState(page)).toHaveText("Completed");
});

test("Cancel lets the running command finish and starts nothing new", async ({ page, open, reprise }) => {
  await open(`/monitor/instances/${await reprise.runUntil("running", WAITS_FOR_GO)}`);
  await press(await openDialog(page, "Cancel", "Cancel patient?"), "Cancel instance");
  await expect(page.locator("#instance-state")).toContainText("stopping");
  await reprise.write("go");
  await expect(instanceState(page)).toHaveText("Canceled");
  await expect(attempts(page, "hold")).toContainText("Completed");
  await expect(attempts(page, "follow")).toHaveCount(0);
  await expect(button(page, "Recover")).toBeVisible();
});

test("canceling one task ends its command", async ({ page, open, reprise }) => {
  await open(`/monitor/instances/${await reprise.runUntil("running", WAITS_FOR_GO)}`);
  await press(await openDialog(page, "Cancel task hold", "Cancel the task hold?"), "Cancel task");
  await expect(attempts(page, "hold")).toContainText("Canceled");
  await expect(instanceState(page)).toHaveText("Canceled");
});

test("Abort says how many rows stay, and rules out recovery", async ({ page, open, reprise }) => {
  const id = await startLoad(reprise);
  await reprise.api("POST", `/instances/${id}/cancel`, {});
  await open(`/monitor/instances/${id}`);
  await expect(instanceState(page)).toHaveText("Canceled");
  const rows = `${(await written(reprise, id))[0]?.toLocaleString("en-US")} rows`;

  const dialog = await openDialog(page, "Abort", "Abort orders?");
  await expect(dialog).toContainText(`The ${rows} committed so far will stay`);
  await expect(button(dialog, "Keep it")).toBeFocused();
  await press(dialog, "Abort instance");
  await expect(instanceState(page)).toHaveText("Aborted");
  await expect(summary(page)).toContainText(rows);
  await expect(summary(page)).toContainText("Not recoverable");
  await expect(button(page, "Recover")).toHaveCount(0);
});
