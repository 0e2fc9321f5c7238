import { expectAccessible } from "../support/accessibility.ts";
import { expect, openDialog, press, test } from "../support/fixtures.ts";
import { QUICK } from "../support/workflows.ts";

const LOAD = "workflow: load\ntasks: [{ name: q, sql: { connection: dwh, run: SELECT 1 } }]";

function waitsFor(name: string, other: string): string {
  return `workflow: ${name}\ntasks: [{ name: w, wait: { workflow: ${other} } }]`;
}

test("the domain says how it is, and what to do", async ({ page, open, reprise }) => {
  await open("/manage/domain");
  const health = page.getByRole("region", { name: "Health" });
  await expect(health).toContainText("The node node-a is up.");
  await expect(page.getByRole("region", { name: "Properties" })).toContainText(/SQLite, [\d.]+ [KM]B/);
  await expectAccessible(page);

  await reprise.api("POST", "/services/scheduler/disable", { note: "upgrade" });
  await expect(health).toContainText("reprise service enable scheduler");
  await expect(page.getByRole("img", { name: /^Memory use .* at most [1-9]\d*%/ })).toBeVisible();
  await expectAccessible(page);
  await health.getByRole("link", { name: "Go to Services and Nodes" }).click();
  await expect(page).toHaveURL(/manage\/services$/);
});

test("choosing a connection shows all that stops without it", async ({ page, open, reprise }) => {
  await open("/manage/dependencies");
  await expect(page.getByText("No workflows yet")).toBeVisible();
  await expectAccessible(page);

  await reprise.api("PUT", "/connections/dwh", { url: "sqlite:dwh.db" });
  for (const file of [LOAD, waitsFor("report", "load"), QUICK]) await reprise.deploy(file);
  await reprise.start("report");
  const graph = page.getByRole("region", { name: "Graph" });
  await expect(graph.getByRole("link")).toHaveCount(5);
  await expectAccessible(page);

  await graph.getByRole("link", { name: "dwh" }).click();
  await expect(page.locator("#answer")).toHaveText(
    "If the connection dwh goes down, 2 workflows stop, with 1 live instance.",
  );
  await expect(graph.getByRole("link")).toHaveCount(3);
  await expect(page.locator("#stops-report")).toContainText("Task w waits for load.");
  await expectAccessible(page);
  await page.locator("#stops-report").getByRole("link", { name: "1" }).click();
  await expect(page.getByRole("link", { name: "report" }).first()).toBeVisible();
});

test("a large domain is drawn in part, and searched", async ({ page, open, reprise }) => {
  await reprise.deploy(QUICK);
  const workflows = Array.from({ length: 300 }, (_, n) => ({ text: waitsFor(`flow-${n}`, "quick") }));
  await reprise.api("POST", "/deployments", { workflows });
  await open("/manage/dependencies?workflow=quick");
  await expect(page.locator("#answer")).toContainText("300 workflows stop");
  await expect(page.locator("#graph a")).toHaveCount(30);

  await page.getByRole("searchbox").fill("flow-271");
  await press(page, "Search");
  await page.locator("#parts").getByRole("link", { name: "flow-271" }).click();
  await expect(page.getByRole("region", { name: "What it needs" })).toContainText("Task w waits for quick.");
});

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("a workflow is moved to a folder, and found through the tree", async ({ page, open, reprise }) => {
      for (const file of [QUICK, waitsFor("report", "quick")]) await reprise.deploy(file);
      await open("/manage/workflows/report");
      const dialog = await openDialog(page, "Move", "Move report");
      await dialog.getByLabel("Folder").fill("a/../b");
      await press(dialog, "Move");
      await expect(dialog.getByLabel("Folder")).toHaveAccessibleDescription(/Write it like/);
      if (javaScriptEnabled) await expectAccessible(page);
      await dialog.getByLabel("Folder").fill("R&D/<i>nightly");
      await press(dialog, "Move");
      await expect(page.locator("#details")).toContainText("R&D/<i>nightly");

      await open("/manage/workflows");
      const tree = page.getByRole("navigation", { name: "Folders" });
      await tree.getByRole("link", { name: "R&D" }).click();
      await tree.getByRole("link", { name: "<i>nightly" }).click();
      await expect(page).toHaveURL(/folder=R%26D%2F%3Ci%3Enightly$/);
      await expect(page.locator("#workflows tbody tr")).toHaveText([/^report/]);
      if (javaScriptEnabled) await expectAccessible(page);
    });
  });
}
