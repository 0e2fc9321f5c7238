import { button, expect, openDialog, press, test } from "../support/fixtures.ts";

const REPORT = `
workflow: report
parameters: { region: north }
tasks:
  - { name: mark, command: 'test ! -e $REPRISE_DATE && echo $REPRISE_DATE $PARAM_REGION >> marks' }
`;

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("a schedule is previewed, created, edited and deleted", async ({ page, open, reprise }) => {
      await reprise.deploy(REPORT);
      await open("/manage/schedules");
      await press(await openDialog(page, "New schedule", "New Schedule"), "Next");
      const dialog = page.getByRole("dialog", { name: "New Schedule for report" });
      await dialog.getByLabel("Name").fill("weekly");
      await dialog.getByLabel("Cron").fill("0 25 * * 7");
      await dialog.getByLabel("Time zone").fill("Tokyo");
      await dialog.getByLabel("region").fill("<b>south</b>");
      await press(dialog, "Save");
      await expect(dialog.getByLabel("Cron")).toHaveAccessibleDescription(/not a cron pattern/);
      await expect(dialog.getByLabel("Time zone")).toHaveAccessibleDescription(/not a time zone/);

      await dialog.getByLabel("Cron").fill("0 9 * * 7");
      await dialog.getByLabel("Time zone").fill("Asia/Tokyo");
      await press(dialog, "Show next times");
      const times = dialog.getByRole("list", { name: "Next times" }).getByRole("listitem");
      await expect(times).toHaveText(Array(10).fill(/^Sun .* 09:00 JST$/));
      expect(await reprise.api("GET", "/schedules")).toEqual({ items: [] });
      await press(dialog, "Save");
      await expect(page.getByRole("heading", { name: "report:weekly" })).toBeVisible();

      const edit = await openDialog(page, "Edit", "Edit report:weekly");
      await edit.getByLabel("Cron").fill("0 9 * * 1");
      await edit.getByText("Alert if a run is late").click();
      await edit.getByLabel("Not completed after").fill("2h");
      await press(edit, "Save");
      await expect(page.locator("#next li").first()).toHaveText(/^Mon .* 09:00 JST$/);
      await expect(page.locator("#details")).toContainText("region=<b>south</b>");
      await expect(page.locator("#details")).toContainText("Not completed after 2h");

      await press(await openDialog(page, "Delete", "Delete report:weekly?"), "Delete schedule");
      await expect(page.getByText("No schedules yet")).toBeVisible();
    });

    test("a file's schedule is paused and resumed, and not edited", async ({ page, open, reprise }) => {
      await reprise.deploy(`${REPORT}schedule: { cron: "0 0 29 2 *" }`);
      await open("/manage/schedules");
      await press(page, "Pause report");
      await expect(page.locator("#schedule-report")).toContainText("Paused");

      await page.getByRole("link", { name: "report", exact: true }).click();
      await expect(page.getByText("Paused by admin")).toBeVisible();
      await expect(page.getByText("edit the file")).toBeVisible();
      await expect(button(page, "Edit")).toHaveCount(0);
      await press(page, "Resume report");
      await expect(page.locator("#next li").first()).toHaveText(/02-29 00:00 UTC$/);
    });

    test("past dates are previewed, started and canceled", async ({ page, open, reprise }) => {
      await reprise.deploy(REPORT);
      await reprise.write("2026-01-03");
      await open("/manage/schedules");
      await press(await openDialog(page, "Start past dates", "Start Past Dates"), "Next");
      const dialog = page.getByRole("dialog", { name: "Start Past Dates of report" });
      await dialog.getByLabel("First date").fill("2026-01-01");
      await dialog.getByLabel("Last date").fill("2025-01-05");
      await dialog.getByLabel("region").fill("east");
      await press(dialog, "Preview");
      await expect(dialog.getByLabel("Last date")).toHaveAccessibleDescription(/before the first/);
      await dialog.getByLabel("Last date").fill("2026-01-05");
      await press(dialog, "Preview");
      await expect(dialog).toContainText("5 instances would start");
      await press(dialog, "Start");

      await expect.poll(() => reprise.api("GET", "/ranges")).toMatchObject({ items: [{ state: "stopped" }] });
      await open("/manage/schedules");
      await expect(page.locator("#range-1")).toContainText("Sat 2026-01-03 is failed");
      const cancel = await openDialog(page, "Cancel range 1", "Cancel range 1?");
      await expect(cancel).toContainText("2 instances of report will not start");
      await press(cancel, "Cancel range");
      await expect(page.locator("#range-1")).toContainText("Canceled by admin");
      expect(String(await reprise.read("marks"))).toBe("2026-01-01 east\n2026-01-02 east\n");
    });
  });
}

test("skipped ticks appear with their reason, and the pages fit a phone", async ({ page, open, reprise }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await reprise.deploy(`
workflow: slow
schedule: { every: 1s, overlap: skip }
tasks: [{ name: work, command: sleep 300 }]
`);
  for (const path of ["/manage/schedules", "/manage/schedules/slow"]) {
    await open(path);
    await expect(page.getByText("Skipped").first()).toBeVisible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  }
  await expect(page.getByRole("region", { name: "History" })).toContainText("1 instance had not ended");
});

test("many schedules are searched and paged, and a pause keeps the place", async ({
  page,
  open,
  reprise,
}) => {
  await reprise.deploy(REPORT);
  for (let number = 100; number <= 202; number++) {
    await reprise.api("POST", "/schedules", { workflow: "report", name: `s${number}`, cron: "0 0 29 2 *" });
  }
  const rows = page.locator("#schedules tbody tr");
  await open("/manage/schedules");
  await expect(rows).toHaveCount(100);
  await page.getByRole("link", { name: "Next", exact: true }).click();
  await press(page, "Pause report:s201");
  await expect(rows).toContainText(["s200", "Paused", "s202"]);
  await expect(rows).toHaveCount(3);

  const search = async (words: string): Promise<void> => {
    await page.getByLabel("Name, time or paused").fill(words);
    await press(page, "Search");
  };
  await search("REPORT paused");
  await expect(rows).toContainText(["report:s201"]);
  await expect(rows).toHaveCount(1);
  for (const words of ["s20 00:00", "0 0 29 2 *"]) {
    await search(words);
    await expect(rows).toHaveCount(words.includes("*") ? 100 : 2);
  }
  await search("0 2 29 * *");
  await expect(page.getByText("No schedule matches")).toBeVisible();
});

test("a long name hides neither the time nor the button", async ({ page, open, reprise }) => {
  const name = "reconciliation_".repeat(6);
  const schedule = 'schedule: { cron: "43 5 * * MON-FRI", timezone: America/Los_Angeles }';
  await reprise.deploy(REPORT.replace("report", name) + schedule);
  await open("/manage/schedules");
  await expect(button(page, `Pause ${name}`)).toBeInViewport({ ratio: 1 });
  const when = page.locator("#schedules td.summary");
  expect(await when.evaluate((cell) => cell.scrollWidth - cell.clientWidth)).toBe(0);
});

test("with no workflow, the dialogs say to deploy one first", async ({ page, open }) => {
  for (const [label, title] of [
    ["New schedule", "New Schedule"],
    ["Start past dates", "Start Past Dates"],
  ] as const) {
    await open("/manage/schedules");
    const dialog = await openDialog(page, label, title);
    await expect(dialog).toContainText("No workflow is deployed yet. Deploy one first.");
    await expect(dialog.getByRole("combobox")).toHaveCount(0);
    await expect(dialog.getByRole("button", { name: "Next" })).toHaveCount(0);
  }
});
