import { expectAccessible, expectWithinReachOfKeys } from "../support/accessibility.ts";
import { expect, test } from "../support/fixtures.ts";
import { loadOrders } from "../support/orders.ts";
import type { Reprise } from "../support/reprise.ts";
import { opensDialog, tour } from "../support/tour.ts";
import { QUICK, WAITS_FOR_GO, failsUntilMended } from "../support/workflows.ts";

/** Each tab, with the least number of views that it has. */
const TABS = {
  manage: { empty: 14, full: 45 },
  monitor: { empty: 5, full: 24 },
  logs: { empty: 1, full: 1 },
  reports: { empty: 8, full: 8 },
  security: { empty: 7, full: 15 },
};

const NIGHTLY = `
workflow: nightly
schedule: { cron: "30 2 1 1 *", timezone: Europe/Paris }
parameters: { region: north }
tasks:
  - { name: sign-off, human: { message: Close the month?, approvers: admin } }
  - { name: merge, sql: { connection: warehouse, run: SELECT 1 } }
  - { name: report, workflow: quick }
`;

/** Gives the pages of instances in different states. */
async function fill(reprise: Reprise): Promise<string[]> {
  await reprise.api("PUT", "/connections/warehouse", { url: "sqlite:/nowhere/warehouse.db" });
  await reprise.api("PUT", "/secrets/partner_key", { value: "a partner's key" });
  await reprise.api("PUT", "/variables/region", { value: "north" });
  await reprise.api("PUT", "/groups/finance", { role: "operator", members: ["admin"] });
  await reprise.changeRecoverySettings({ send_email_alert: true, emails_to_alert: ["oncall@example.com"] });
  const mended = await reprise.runUntil("failed", failsUntilMended().replace("fragile", "mended"));
  await reprise.write("mended");
  await reprise.api("POST", `/instances/${mended}/recover`, {});
  await reprise.runUntil("completed", QUICK);
  await reprise.api("POST", "/schedules", { workflow: "quick", name: "yearly", cron: "0 3 1 1 *" });
  const ids = [
    await reprise.runUntil("failed", failsUntilMended().replace("test -e mended", "false")),
    await reprise.runUntil("running", WAITS_FOR_GO),
    await reprise.runUntil("waiting", NIGHTLY),
    await loadOrders(reprise),
  ];
  return ids.map((id) => `/monitor/instances/${id}`);
}

for (const [tab, least] of Object.entries(TABS)) {
  for (const domain of ["empty", "full"] as const) {
    test(`every view under ${tab} is accessible when the domain is ${domain}`, async ({
      page,
      reprise,
      open,
    }) => {
      test.setTimeout(900_000);
      const instances = domain === "full" ? await fill(reprise) : [];
      await open("/monitor");
      const entrance = page.getByRole("navigation", { name: "Tabs" }).getByRole("link", { name: tab });
      const starts = [await entrance.getAttribute("href"), ...(tab === "monitor" ? instances : [])];
      // A full domain has every dialog that an empty one has.
      const inTab = (url: URL): boolean =>
        url.href.startsWith(`${reprise.url}/${tab}`) && (domain === "full" || !opensDialog(url));
      const views = await tour(
        page,
        starts.map((path) => reprise.url + path),
        inTab,
        async (shape) => {
          await expectAccessible(page, `${domain}-${shape}`);
          await expectWithinReachOfKeys(page);
        },
      );
      expect(views.length).toBeGreaterThanOrEqual(least[domain]);
    });
  }
}

test("the log-in and the page for a wrong address are accessible", async ({ page, reprise }) => {
  for (const name of ["login", "nowhere"]) {
    await page.goto(`${reprise.url}/${name}`);
    await expectAccessible(page, name);
  }
});
