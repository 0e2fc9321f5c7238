import { expect, instanceState, openDialog, press, summary, test } from "../support/fixtures.ts";
import { QUICK, WAITS_FOR_GO, failsUntilMended } from "../support/workflows.ts";

test("empty pages say how to begin", async ({ page, open, reprise }) => {
  await open("/monitor");
  await expect(page.getByText("reprise deploy")).toBeVisible();
  await reprise.deploy(QUICK);
  await expect(page.getByRole("link", { name: "Choose a workflow" })).toBeVisible();
});

test("filters and paging are in the address", async ({ page, open, reprise }) => {
  const failed = await reprise.runUntil("failed", failsUntilMended());
  await reprise.deploy(QUICK);
  await Promise.all(Array.from({ length: 52 }, () => reprise.start("quick")));
  const rows = page.locator("tbody tr");

  await open("/monitor");
  await expect(rows).toHaveCount(50);
  await page.getByLabel("Workflow", { exact: true }).selectOption("quick");
  await expect(page).toHaveURL(/workflow=quick$/);
  await page.getByRole("link", { name: "Older" }).click();
  await expect(page).toHaveURL(/workflow=quick&cursor=/);
  await expect(rows).toHaveCount(2);
  await page.getByRole("link", { name: "Failed" }).click();
  await expect(page.getByText("No instance matches")).toBeVisible();

  await open("/monitor?state=stopped");
  await expect(rows).toHaveText([new RegExp(`Failed.*${failed}.*status 3`)]);
  await page.goto(`${reprise.url}/monitor?state=sleepy`);
  await expect(page.getByText('"sleepy" is not one of')).toBeVisible();
});

test("the list updates live, and keeps the focus and the selection", async ({ page, open, reprise }) => {
  const id = await reprise.runUntil("running", WAITS_FOR_GO);
  await open("/monitor");
  const row = page.getByRole("row").filter({ hasText: id });
  await row.getByRole("link").focus();
  await row.getByText(id).evaluate((cell) => getSelection()?.selectAllChildren(cell));

  await reprise.runUntil("completed", QUICK);
  await reprise.write("go");
  await expect(page.locator("tbody tr")).toHaveText([/Completed.*quick/, /Completed.*patient/]);
  await expect(row.getByRole("link")).toBeFocused();
  expect(await page.evaluate(() => getSelection()?.toString())).toContain(id);
});

test("an open dialog keeps its typed text while the page behind it updates", async ({
  page,
  open,
  reprise,
}) => {
  await reprise.deploy(`${QUICK}parameters: { region: north }`);
  await open("/manage/workflows");
  const dialog = await openDialog(page, "Start quick", "Start quick");
  await dialog.getByLabel("region").fill("half-typ");

  await reprise.start("quick");
  await expect(page.locator("#workflows")).toContainText("Completed");
  await page.keyboard.type("ed");
  await expect(dialog.getByLabel("region")).toHaveValue("half-typed");
});

test("a hidden tab lets go of its connection, and catches up when it is shown", async ({
  page,
  open,
  reprise,
}) => {
  const setHidden = (hidden: boolean): Promise<void> =>
    // Headless Chromium never hides a tab, so this stands in for it.
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  const connected = page.waitForResponse(/\/changes$/);
  await open("/monitor");
  await connected;

  const closed = page.waitForEvent("requestfailed", (request) => request.url().endsWith("/changes"));
  await setHidden(true);
  await closed;
  await reprise.runUntil("completed", QUICK);
  await setHidden(false);
  await expect(page.locator("tbody tr")).toHaveText([/Completed/]);
});

test("a log grows live, opens at its end, and can be read whole", async ({ page, open, reprise }) => {
  const id = await reprise.runUntil(
    "running",
    WAITS_FOR_GO.replace("echo holding", "seq 400000; echo holding"),
  );
  await open(`/monitor/instances/${id}`);
  await expect(summary(page)).toContainText("holding");
  await press(page, "Log of hold #1");
  await expect(page).toHaveURL(/log=hold&attempt=1$/);

  await reprise.write("go");
  const log = page.locator("#attempts figure");
  await expect(log).toContainText("released");
  await expect(instanceState(page)).toHaveText("Completed");
  const hiddenBelow = await log
    .locator("[data-log]")
    .evaluate(
      (box) =>
        (box.firstElementChild?.getBoundingClientRect().bottom ?? NaN) - box.getBoundingClientRect().bottom,
    );
  expect(Math.abs(hiddenBelow)).toBeLessThan(1);
  expect((await page.content()).length).toBeLessThan(100_000);

  const address = await log
    .getByRole("link", { name: "Whole log" })
    .evaluate((link: HTMLAnchorElement) => link.href);
  const numbers = Array.from({ length: 400_000 }, (_, index) => index + 1).join("\n");
  expect((await (await page.request.get(address)).text()).includes(`${numbers}\nholding\nreleased\n`)).toBe(
    true,
  );
});

test("a flood of changes costs an open page few fetches, and the last change still shows", async ({
  page,
  open,
  reprise,
}) => {
  await reprise.deploy(QUICK);
  await open("/monitor");
  let fetches = 0;
  page.on("request", () => fetches++);

  const began = Date.now();
  const starter = async (): Promise<void> => {
    while (Date.now() - began < 3000) await reprise.start("quick");
  };
  await Promise.all(Array.from({ length: 4 }, starter));
  const last = await reprise.start("quick");
  await expect(page.locator("tbody tr").first()).toHaveText(new RegExp(`Completed.*${last}`));
  // The pause between fetches doubles from a tenth of a second to a whole one.
  expect(fetches).toBeLessThan(8 + (Date.now() - began) / 1000);
});

test("a cause can be read at 1280 px beside a long parameter", async ({ page, open, reprise }) => {
  await reprise.runUntil(
    "failed",
    `workflow: wide\nparameters: { path: ${"x".repeat(80)} }\ntasks: [{ name: load, command: exit 3 }]`,
  );
  await page.setViewportSize({ width: 1280, height: 720 });
  await open("/monitor");
  const cause = page.locator("#instances .reason");
  await expect(cause).toContainText("status 3");
  expect(await cause.evaluate((it) => it.clientWidth)).toBeGreaterThan(150);
  expect(await cause.evaluate((it) => it.scrollHeight - it.clientHeight)).toBeLessThan(2);
});

test("Back undoes one filter or search at a time", async ({ page, open, reprise }) => {
  await reprise.runUntil("completed", QUICK);
  await open("/monitor");
  await page.getByLabel("Workflow", { exact: true }).selectOption("quick");
  await expect(page).toHaveURL(/workflow=quick$/);
  await page.getByLabel("Search instances").fill("boom");
  await press(page, "Search");
  await expect(page.getByText("No instance matches")).toBeVisible();

  await page.evaluate(() => history.back());
  await expect(page).toHaveURL(/workflow=quick$/);
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await expect(page.getByLabel("Search instances")).toHaveValue("");
});
