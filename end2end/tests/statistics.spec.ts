import { readFile } from "node:fs/promises";

import type { Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { expect, press, test } from "../support/fixtures.ts";
import { loadOrders } from "../support/orders.ts";
import type { Reprise } from "../support/reprise.ts";
import { QUICK, failsUntilMended } from "../support/workflows.ts";

/** One instance that completed, one that was recovered, and one that is still failed. */
async function badNight(reprise: Reprise): Promise<{ quick: string; recovered: string; failed: string }> {
  await reprise.changeRecoverySettings({ send_email_alert: true, emails_to_alert: ["oncall@example.com"] });
  const quick = await reprise.runUntil("completed", QUICK);
  const failed = await reprise.runUntil("failed", failsUntilMended());
  const recovered = await reprise.runUntil("failed", failsUntilMended());
  await reprise.write("mended");
  await reprise.api("POST", `/instances/${recovered}/recover?wait=true`, {});
  return { quick, recovered, failed };
}

async function expectListed(page: Page, ids: string[]): Promise<void> {
  await expect(page.locator("#instances td.id")).toHaveText(ids);
}

async function exported(page: Page): Promise<string> {
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  return readFile(await (await download).path(), "utf8");
}

test("an empty summary and an empty report say so, and fill by themselves", async ({
  page,
  open,
  reprise,
}) => {
  await open("/reports");
  await expect(page.getByText("Nothing to report")).toBeVisible();
  await expectAccessible(page);
  await open("/monitor/summary");
  await expect(page.getByText("Nothing needs attention")).toBeVisible();
  await expect(page.getByText("reprise deploy")).toBeVisible();
  await expectAccessible(page);

  await loadOrders(reprise);
  await expect(page.getByRole("link", { name: /^Completed: 1 instance/ })).toBeVisible();
  await page.getByRole("link", { name: "4 open rejects" }).click();
  await expect(page).toHaveURL(/monitor\/rejects$/);
});

test("each bar of the summary leads to exactly its instances", async ({ page, open, reprise }) => {
  const { quick, recovered, failed } = await badNight(reprise);
  // One bar holds them all, whatever the hour.
  const summary = "/monitor/summary?from=30d";
  const journeys: [RegExp, string[]][] = [
    [/^1 stopped instance/, [failed]],
    [/^Completed: 2 instances/, [recovered, quick]],
    [/^Failed: 1 instance/, [failed]],
    [/^Other: 2 failures/, [recovered, failed]],
    [/^1 h or more: 0/, []],
  ];
  for (const [name, ids] of journeys) {
    await open(summary);
    await page.getByRole("link", { name }).focus();
    await page.keyboard.press("Enter");
    await expect(page).toHaveURL(/\/monitor\?/);
    await expectListed(page, ids);
  }

  await open(summary);
  await page.locator("#outcomes").getByText("Show as a table").click();
  await expect(page.getByRole("table", { name: "Outcomes" }).getByRole("link")).toHaveText(["2", "1"]);
  await expectAccessible(page);
  await page.getByLabel("Workflow", { exact: true }).selectOption("quick");
  await expect(page).toHaveURL(/from=30d&workflow=quick$/);
  await expect(page.getByText("No attempt failed in this time.")).toBeVisible();
  await page.getByLabel("From", { exact: true }).fill("2025-03-01T00:00");
  await page.getByLabel("To", { exact: true }).fill("2025-03-01T05:30");
  await press(page, "Show");
  await expect(page.locator("#covered")).toContainText("2025-03-01 00:00:00 UTC to 2025-03-01 06:00:00 UTC");
});

test("the list is searched, sorted and exported, and a bulk order takes what it shows", async ({
  page,
  open,
  reprise,
}) => {
  const { quick, recovered, failed } = await badNight(reprise);
  await reprise.runUntil("failed", "workflow: other\ntasks: [{ name: work, command: exit 9 }]");
  await open("/monitor?state=completed");
  await page.getByRole("columnheader", { name: "Workflow" }).getByRole("link").click();
  await page.getByRole("columnheader", { name: "Workflow" }).getByRole("link").click();
  await expect(page.getByRole("columnheader", { name: "Workflow" })).toHaveAttribute(
    "aria-sort",
    "descending",
  );
  await expectListed(page, [quick, recovered]);

  await open("/monitor?sort=duration");
  await page.getByLabel("Search instances").fill("status 3");
  await press(page, "Search");
  await expect(page.locator("tbody tr")).toHaveCount(2);
  await expectAccessible(page);
  const lines = (await exported(page)).trimEnd().split("\r\n");
  expect(lines.slice(1).map((line) => line.split('"')[1])).toEqual([recovered, failed]);
  await press(page, "Recover…");
  await expect(page.locator("td.id")).toHaveText([failed]);
});

test("each report's rows lead to their instances, and can be exported", async ({ page, open, reprise }) => {
  const { recovered, failed } = await badNight(reprise);
  const cutOff = await reprise.runUntil(
    "failed",
    `workflow: cut-off\ntasks: [{ name: merge, sql: { url: "sqlite:shop.db", run: SELECT * FROM missing } }]`,
  );
  const reports: [string, RegExp, string[]][] = [
    ["Recoveries by class", /Other Failure.*By hand/, [recovered]],
    ["Time to recover", /Other Failure.*By hand/, [recovered]],
    ["Work saved", /fragile/, [recovered]],
    ["Unreliable tasks", /convert.*100\.00/, [recovered, failed]],
    ["Unreliable connections", /shop\.db/, [cutOff]],
    ["Alerts sent or not", /Alert.*Unsent/, [cutOff, recovered, failed]],
    ["Alert history", /cut-off/, [cutOff]],
  ];
  await open("/reports");
  for (const [title, first, ids] of reports) {
    await page.getByRole("navigation", { name: "Navigator" }).getByRole("link", { name: title }).click();
    const row = page.getByRole("table", { name: title }).locator("tbody tr").first();
    await expect(row).toHaveText(first);
    if (title === "Unreliable tasks") {
      await expectAccessible(page);
      expect(await exported(page)).toContain('"convert","fragile","other","2","2","100.0"');
    }
    await row.getByRole("link").click();
    await expectListed(page, ids);
    await page.goBack();
  }
  await expectAccessible(page);
});
