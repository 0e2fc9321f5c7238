import type { Locator, Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { test as base, expect, instanceState, openDialog, press, summary } from "../support/fixtures.ts";
import { Postgres } from "../support/postgres.ts";
import type { Reprise } from "../support/reprise.ts";

const test = base.extend<{ postgres: Postgres }>({
  postgres: async ({}, use) => {
    const postgres = await Postgres.create();
    await use(postgres);
    await postgres.remove();
  },
});

const CAPTURES_ORDERS = `
workflow: shop-copy
tasks:
  - name: capture
    mapping:
      source: { connection: shop, changes: [orders] }
      target: { connection: copy }
`;

async function startCapture(reprise: Reprise, source: string, target: string): Promise<string> {
  await reprise.api("PUT", "/connections/shop", { url: source });
  await reprise.api("PUT", "/connections/copy", { url: target });
  return reprise.start(await reprise.deploy(CAPTURES_ORDERS));
}

function card(page: Page): Locator {
  return page.getByRole("region", { name: "Capture shop-copy / capture" });
}

function standing(page: Page): Locator {
  return card(page).locator("header .state");
}

test("a capture is checked, watched, verified, copied again and reset", async ({
  page,
  open,
  reprise,
  postgres,
}) => {
  await postgres.sql("postgres", "CREATE DATABASE copy");
  await postgres.sql("postgres", "CREATE TABLE orders AS SELECT n AS id FROM generate_series(1, 1200) n");
  const id = await startCapture(reprise, postgres.url("postgres"), postgres.url("copy"));
  await open("/manage/workflows");
  await page.getByRole("link", { name: "Source Database Hosts" }).click();
  await expect(page.getByRole("table", { name: "Hosts" }).locator("td.name")).toHaveText(["shop"]);
  await expectAccessible(page);
  await page.getByRole("link", { name: "shop", exact: true }).click();
  await expect(standing(page)).toHaveText("Failed");

  const check = await openDialog(page, "Check source", "Check source");
  await press(check, "Check");
  await expect(check.locator("pre").first()).toContainText("REPLICA IDENTITY FULL");
  await expectAccessible(page);
  await postgres.sql("postgres", "ALTER TABLE orders ADD PRIMARY KEY (id)");
  await press(check, "Check");
  await expect(check).toContainText("The source has all that the capture needs.");
  await press(check, "Close");

  await reprise.api("POST", `/instances/${id}/recover`, {});
  await expect(standing(page)).toHaveText("Streaming");
  await expect(card(page).getByRole("row", { name: "orders" })).toContainText(/Copied.*1,200/);
  await postgres.sql("postgres", "DELETE FROM orders WHERE id > 1000");
  await expect(
    card(page)
      .getByRole("img", { name: /Changes per second/ })
      .locator("path"),
  ).toHaveAttribute("d", /^M/);
  await expect(card(page)).toContainText(/Lag.* m?s, .*B.*Held log.*B \(alert past 1.0 GB\)/);

  await postgres.sql("copy", "DELETE FROM orders WHERE id = 7");
  await press(page, "Verify");
  await page.reload();
  const verification = page.getByRole("region", { name: "Verification" });
  await expect(verification.getByRole("row").nth(1)).toContainText(/1 row differs.*1,000.*999/);
  await expect(verification.getByRole("listitem")).toHaveText([/Missing\s*id = 7/]);
  await expectAccessible(page);
  await press(await openDialog(page, "Copy again orders", "Copy orders again"), "Copy again");
  await expect.poll(() => postgres.sql("copy", "SELECT count(*) FROM orders")).toBe("1000");
  await expect(standing(page)).toHaveText("Streaming");
  await press(page, "Verify");
  await expect(verification).toContainText("The target equals the source in 1 table.");

  const reset = await openDialog(page, "Reset", "Reset shop-copy / capture");
  await expect(reset).toContainText("destroys the capture's place in the log");
  await press(reset, "Reset capture");
  await expect(reset).toContainText("is live. Cancel it first.");
  await expectAccessible(page);
  await reprise.api("POST", `/instances/${id}/cancel?wait=true`, {});
  await press(reset, "Reset capture");
  await expect(page.getByRole("heading", { name: "Source Database Hosts" })).toBeVisible();
  expect(await postgres.sql("postgres", "SELECT count(*) FROM pg_replication_slots")).toBe("0");
});

test("a capture whose source is down shows its failure session, and retries on request", async ({
  page,
  open,
  reprise,
  postgres,
}) => {
  await postgres.sql("postgres", "CREATE TABLE orders (id int PRIMARY KEY)");
  await reprise.changeRecoverySettings({ retry_interval_seconds: 3600 });
  await postgres.stop();
  await page.setViewportSize({ width: 390, height: 664 });
  await open(`/monitor/instances/${await startCapture(reprise, postgres.url("postgres"), "sqlite:copy.db")}`);
  await expect(summary(page)).toContainText(
    /Agent Connection Failure: attempt 1 of 3, next at \d\d:\d\d:\d\d UTC/,
  );
  await press(page, "Retry now");
  await expect(card(page)).toContainText("attempt 2 of 3, next at");
  await expectAccessible(page);

  await postgres.start();
  await open("/manage/hosts/shop");
  await press(card(page), "Retry now");
  await expect(instanceState(page)).toHaveText("Running");
  await expect(standing(page)).toHaveText("Streaming");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
});

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with scripts" : "without scripts", () => {
    test.use({ javaScriptEnabled });

    test("a host's dialog shows which values come from the domain", async ({ page, open, reprise }) => {
      await reprise.api("PUT", "/connections/shop", { url: "postgres://reader@127.0.0.1/shop" });
      await open("/manage/hosts/shop");
      await page.getByRole("link", { name: "Settings → Recovery" }).click();
      const dialog = await openDialog(page, "Edit", "Edit Recovery Settings");
      const count = dialog.getByLabel("On Agent Connection Failure");
      await expect(count).toHaveValue("3");
      await expect(count).toHaveAccessibleDescription("From the domain.");
      await count.fill("many");
      await press(dialog, "Save");
      await expect(count).toHaveAccessibleDescription(/whole number/);
      await count.fill("10");
      await press(dialog, "Save");
      await expect(page.getByText("The recovery settings are saved.")).toBeVisible();

      await reprise.api("PUT", "/settings/recovery", { attempts: { agent_connection: 4, other: 2 } });
      await open("/manage/hosts/shop/settings/recovery");
      await expect(page.getByRole("row", { name: "On Agent Connection Failure" })).toContainText(
        /10\s*This host/,
      );
      await expect(page.getByRole("row", { name: "On Other Failure" })).toContainText(/2\s*The domain/);
      await openDialog(page, "Edit", "Edit Recovery Settings");
      await expect(count).toHaveAccessibleDescription("This host's own. The domain has 4.");
      await press(dialog, "Reset to Default");
      await expect(count).toHaveValue("4");
      await expect(count).toHaveAccessibleDescription("From the domain.");
    });
  });
}
