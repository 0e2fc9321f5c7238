import { readFile } from "node:fs/promises";

import type { Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { expect, openDialog, press, test } from "../support/fixtures.ts";
import { PASSWORD } from "../support/reprise.ts";

const FAILING = `workflow: nightly-orders
tasks:
  - { name: load, command: "echo '<b>no disk</b>' >&2; exit 3" }
`;
const PASSING = `workflow: prices
tasks:
  - { name: fetch, command: echo hello }
`;

async function download(page: Page, link: string): Promise<{ name: string; bytes: Buffer }> {
  const started = page.waitForEvent("download");
  await page.getByRole("link", { name: link }).click();
  const file = await started;
  return { name: file.suggestedFilename(), bytes: await readFile(await file.path()) };
}

test("Logs filters by its address, and a row leads to its instance and its bundle", async ({
  page,
  open,
  reprise,
}) => {
  await open("/logs?kind=task");
  await expect(page.getByRole("heading", { name: "No event matches" })).toBeVisible();
  await expectAccessible(page);

  const id = await reprise.runUntil("failed", FAILING);
  await page.getByRole("link", { name: "All", exact: true }).click();
  const rows = page.locator("#event-log tbody tr");
  await expect(rows.filter({ hasText: "has started" })).toContainText("node-a");
  await expect(rows.filter({ hasText: "Start workflow" })).toHaveCount(1);
  await expectAccessible(page);

  await page.getByLabel("Severity").selectOption("error");
  await expect(page).toHaveURL(/severity=error/);
  await page.getByLabel("From").fill("yesterday-ish");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert").filter({ hasText: "is not a time" })).toBeVisible();
  await page.getByLabel("From").fill("2020-01-31 02:00");
  await page.getByLabel("Search").fill("LOAD exited");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/text=LOAD/);
  await page.reload();
  await expect(rows).toHaveCount(1);
  await expect(page.getByLabel("From")).toHaveValue("2020-01-31 02:00");

  await rows.getByRole("link", { name: "nightly-orders" }).click();
  await expect(page).toHaveURL(new RegExp(`/instances/${id}$`));
  const bundle = await download(page, "Download everything");
  expect(bundle.name).toBe(`reprise-${id}.zip`);
  expect(bundle.bytes.includes("logs/load.1.log")).toBe(true);
  await page.getByRole("link", { name: "Show in Logs" }).click();
  await expect(rows.filter({ hasText: "nightly-orders" })).toHaveCount(await rows.count());
});

test("Logs follows until it is paused, and catches up after", async ({ page, open, reprise }) => {
  await open("/logs?text=exited");
  const rows = page.locator("#event-log tbody tr");
  await reprise.runUntil("failed", FAILING);
  await expect(rows).toHaveCount(1);

  await press(page, "Pause");
  await expect(page.locator("#following")).toContainText("Paused");
  await reprise.runUntil("failed", FAILING);
  await page.reload();
  await expect(rows).toHaveCount(1);
  await press(page, "Follow");
  await expect(rows).toHaveCount(2);
});

test("the audit trail finds who changed what, and exports it", async ({ page, open, reprise }) => {
  await open("/security/audit?user=nobody");
  await expect(page.getByRole("heading", { name: "No entry matches" })).toBeVisible();
  await expectAccessible(page);

  const id = await reprise.runUntil("failed", FAILING);
  await reprise.api("POST", `/instances/${id}/abort`, {});
  await reprise.changeRecoverySettings({ retry_interval_seconds: 45 });
  await page.getByRole("link", { name: "Clear" }).click();
  const rows = page.locator("#audit-trail tbody tr");
  await expect(rows.first()).toContainText("retry_interval_seconds: 30 → 45");
  await expectAccessible(page);

  await page.getByLabel("Command", { exact: true }).selectOption("Abort instance");
  await expect(rows).toHaveCount(1);
  await expect(rows.getByRole("link")).toHaveAttribute("href", `/monitor/instances/${id}`);
  const lines = (await download(page, "Export CSV")).bytes.toString().trim().split("\r\n");
  expect(lines).toHaveLength(2);
  expect(lines[1]).toContain(`"Abort instance","${id}"`);

  await open("/manage/domain");
  const history = page.getByRole("region", { name: "Command history" });
  await expect(history).toContainText("Abort instance");
  await expect(history).not.toContainText("Log in");
});

test("a shorter retention shows what it would remove before it is saved", async ({ page, open, reprise }) => {
  await open("/manage/settings/retention");
  await expect(page.locator("#last-cleaning")).toContainText("None yet");
  await expectAccessible(page);
  const old = await reprise.runUntil("completed", PASSING);
  await reprise.runUntil("completed", PASSING);
  // At twice the speed since ten days ago, the clock is ten days ahead.
  const origin = new Date(Date.now() - 10 * 24 * 60 * 60 * 1000).toISOString();
  await reprise.kill();
  await reprise.serve({ REPRISE_TEST_CLOCK: `${origin} 2` });
  await page.request.post(`${reprise.url}/login`, {
    form: { user: "admin", password: PASSWORD },
    maxRedirects: 0,
  });
  await open("/manage/settings/retention");

  const edit = await openDialog(page, "Edit", "Edit retention");
  await edit.getByLabel("History").fill("a week");
  await press(edit, "Save");
  await expect(edit.getByText("Give a number of days")).toBeVisible();
  await edit.getByLabel("History").fill("7");
  await press(edit, "Save");
  await expect(edit.getByText("would remove 1 instance and 1 log file")).toBeVisible();
  expect(await reprise.api("GET", "/settings/retention")).toMatchObject({ history_days: 400 });
  await expectAccessible(page);
  await press(edit, "Save and remove");
  await expect(page.getByRole("row", { name: /History/ })).toContainText("7 days");

  const clean = await openDialog(page, "Clean now", "Clean now?");
  await expectAccessible(page);
  await press(clean, "Clean");
  await expect(page.locator("#last-cleaning")).toContainText("1 instance and 1 log file");
  await expect(reprise.instance(old)).rejects.toThrow("404");
});
