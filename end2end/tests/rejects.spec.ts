import { text } from "node:stream/consumers";

import type { Locator, Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { button, expect, openDialog, press, summary, test, untilEnhanced } from "../support/fixtures.ts";
import { FORMULA, LINES, SCRIPT, loadOrders, storedOrders } from "../support/orders.ts";
import { QUICK } from "../support/workflows.ts";

interface Reject {
  values: { name: string; value: string | null; original: string | null }[];
}

const inboxOf = (id: string): string => `/monitor/instances/${id}/rejects/load`;
const rows = (page: Page): Locator => page.locator("#rejects tbody tr");
const result = (page: Page): Locator => page.locator("#result");
const field = (dialog: Locator, name: string): Locator => dialog.getByLabel(name, { exact: true });

function correct(page: Page, number: number): Promise<Locator> {
  return openDialog(page, `Correct reject ${number}`, `Correct reject ${number}`);
}

function badOrders(count: number): string {
  return `id,amount\n${Array.from({ length: count }, (_, index) => `${index + 1},bad\n`).join("")}`;
}

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("a correction changes what was typed and nothing else", async ({ page, open, reprise }) => {
      await open(inboxOf(await loadOrders(reprise)));
      await expect(rows(page).locator("mark")).toContainText([SCRIPT, FORMULA, "1O"]);
      let dialog = await correct(page, 2);
      await expect(field(dialog, "amount")).toHaveValue(SCRIPT);
      await expect(page.locator("img, main script, dialog script")).toHaveCount(0);
      await field(dialog, "amount").fill("twenty");
      await press(dialog, "Save and resend");
      await expect(dialog.getByRole("alert").first()).toContainText(/rejected again.*twenty/);
      await expect(dialog.locator(".original")).toHaveText(`Originally ${SCRIPT}`);
      await field(dialog, "amount").fill("20");
      await press(dialog, "Save and resend");
      await expect(result(page)).toHaveText("Resent 1 row.");

      dialog = await correct(page, 3);
      await field(dialog, "amount").fill("30");
      await field(dialog, "note").fill("\nFIRST\nsecond\nthird\n");
      await dialog.getByLabel("extra is NULL").check();
      await press(dialog, "Save");
      await expect(result(page)).toContainText("Saved reject 3");

      dialog = await correct(page, 4);
      await field(dialog, "amount").fill("40");
      await press(dialog, "Save");
      await expect(result(page)).toContainText("Saved reject 4");

      dialog = await correct(page, 5);
      await expect(dialog.locator("#record pre")).toHaveText("5,50,one,too,many");
      await field(dialog, "extra").fill("too,many");
      await press(dialog, "Save");
      await expect(result(page)).toContainText("Saved reject 5");

      dialog = await openDialog(page, "Resend all", "Resend 3 open rejects?");
      await expect(dialog).toContainText("added to the table, once");
      await press(dialog, "Resend");
      await expect(result(page)).toHaveText("Resent 3 rows.");
      await expect(page.getByRole("heading", { name: "No open rejects" })).toBeVisible();
      expect((await storedOrders(reprise)).slice(1, -1)).toEqual([
        { id: 2, amount: 20, note: LINES, extra: null },
        { id: 3, amount: 30, note: LINES.replace("first", "FIRST"), extra: null },
        { id: 4, amount: 40, note: "typo", extra: "" },
        { id: 5, amount: 50, note: "one", extra: "too,many" },
      ]);
    });

    test("Resend and Discard touch only the chosen rejects", async ({ page, open, reprise }) => {
      await open(inboxOf(await loadOrders(reprise)));
      await press(page, "Discard selected");
      await expect(result(page)).toHaveText("Tick the open rejects to discard first.");

      await page.getByLabel("Select reject 2").check();
      await press(await openDialog(page, "Resend selected", "Resend 1 selected reject?"), "Resend");
      await expect(result(page)).toHaveText("Resent 0 rows. Rejected again, and still open: 1.");

      await page.getByLabel("Select reject 2").check();
      await page.getByLabel("Select reject 4").check();
      const dialog = await openDialog(page, "Discard selected", "Discard 2 selected rejects?");
      await expect(dialog).toContainText("2 rows will never reach");
      await press(dialog, "Discard");
      await expect(result(page)).toHaveText("Discarded 2 rejects.");
      await expect(rows(page).locator(".name")).toHaveText(["3", "5"]);

      await press(await openDialog(page, "Discard all", "Discard 2 open rejects?"), "Discard");
      await page.getByRole("link", { name: "Discarded 4" }).click();
      await expect(rows(page).locator(".corner")).toHaveText(Array(4).fill(/Discarded\s*by admin/));
      await expect(await openDialog(page, "View reject 3", "Reject 3, discarded")).toContainText(FORMULA);
    });
  });
}

test("an instance and Monitor lead to the inbox, whose download is text", async ({ page, open, reprise }) => {
  await open("/monitor/rejects");
  await expect(page.getByRole("heading", { name: "No open rejects" })).toBeVisible();
  const id = await loadOrders(reprise);
  await expect(page.locator("tbody tr td")).toHaveText(["orders", "load", id, "4", "4"]);

  await open(`/monitor/instances/${id}`);
  await summary(page).getByRole("link", { name: "4 rejects of load" }).click();
  const downloading = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download" }).click();
  const download = await downloading;
  expect(download.suggestedFilename()).toBe(`rejects-${id}-load.csv`);
  const sheet = await text(await download.createReadStream());
  expect(sheet).toContain(`"2","${SCRIPT}"`);
  expect(sheet).toContain(`"3","'${FORMULA}"`);
  expect(sheet).not.toMatch(/(^|,)"?=/m);

  await reprise.api("POST", `/instances/${id}/rejects/load/discard`, { all: true });
  await page.getByRole("navigation", { name: "Navigator" }).getByRole("link", { name: "Rejects" }).click();
  await expect(page.getByRole("heading", { name: "No open rejects" })).toBeVisible();
  await page.getByRole("navigation", { name: "Mappings" }).getByRole("link", { name: "All" }).click();
  await page.getByRole("link", { name: "orders" }).click();
  await expect(rows(page)).toHaveCount(4);

  await page.context().clearCookies();
  const anonymous = await page.request.get(download.url(), { maxRedirects: 0 });
  expect(anonymous.headers().location).toMatch(/^\/login/);
});

test("pages follow on, and the download has every page", async ({ page, open, reprise }) => {
  const inbox = inboxOf(await loadOrders(reprise, badOrders(1200)));
  await open(inbox);
  await expect(rows(page)).toHaveCount(50);
  await page.getByRole("link", { name: "Next" }).click();
  await expect(rows(page).first().locator(".name")).toHaveText("51");
  const sheet = await page.request.get(`${reprise.url}${inbox}/download`);
  expect((await sheet.text()).trimEnd().split("\r\n")).toHaveLength(1201);
});

test("Discard all stops if the number that it gave has changed", async ({ page, open, reprise }) => {
  const id = await loadOrders(reprise);
  await open(inboxOf(id));
  const dialog = await openDialog(page, "Discard all", "Discard 4 open rejects?");
  await expectAccessible(page);
  await reprise.api("POST", `/instances/${id}/rejects/load/discard`, { numbers: [2] });
  await press(dialog, "Discard");
  const again = page.getByRole("dialog", { name: "Discard 3 open rejects?" });
  await expect(again).toContainText("nothing was discarded");
  await press(again, "Discard");
  await expect(result(page)).toHaveText("Discarded 3 rejects.");
});

test("a huge value and 1,000 fields survive a correction, as does another's", async ({
  page,
  open,
  reprise,
}) => {
  const names = Array.from({ length: 998 }, (_, index) => `f${index}`);
  const huge = "é".repeat(1_500_000);
  await reprise.write("wide.csv", `huge,${names.join()},amount\n${huge},${names.join()},bad\n`);
  const id = await reprise.runUntil(
    "completed",
    `
workflow: wide
tasks:
  - name: prepare
    sql: { url: "sqlite:wide.db", run: "CREATE TABLE wide (huge TEXT, ${names.join(" TEXT,")} TEXT, amount INTEGER)" }
  - name: load
    mapping: { source: { file: wide.csv }, target: { url: "sqlite:wide.db", table: wide }, max_rejects: 1 }
`,
  );
  await page.setViewportSize({ width: 390, height: 664 });
  await open(inboxOf(id));
  await expect(rows(page)).toContainText(/amount bad\s*and 991 more/);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(390);
  await press(page, "Correct reject 1");
  // Finding by role is slow among so many controls.
  const amount = page.locator("dialog [data-blamed] [type=text]");
  await expect(amount).toBeFocused();
  await expect(page.locator("dialog[open]")).toContainText("Too long to edit here, at 3,000,000 bytes");

  const path = `/instances/${id}/rejects/load/1`;
  await reprise.api("PATCH", path, { values: { f7: "theirs" } });
  await amount.fill("7");
  await amount.press("Enter");
  await expect(result(page)).toContainText("Saved reject 1");
  const { values } = await reprise.api<Reject>("GET", path);
  const changed = values.filter((it) => it.value !== it.original);
  expect(changed.map((it) => `${it.name}=${it.value?.slice(0, 20)}`)).toEqual(["f7=theirs", "amount=7"]);
});

test("an inbox reads its target only when asked, and says when it cannot", async ({
  page,
  open,
  reprise,
}) => {
  const inbox = inboxOf(await loadOrders(reprise));
  const fetched: string[] = [];
  page.on("request", (request) => request.url().includes(inbox) && fetched.push(request.url()));
  await open(inbox);
  const monitor = await page.context().newPage();
  await monitor.goto(`${reprise.url}/monitor`);
  await untilEnhanced(monitor);
  await reprise.runUntil("completed", QUICK);
  await expect(monitor.getByRole("link", { name: "quick" })).toBeVisible();
  expect(fetched).toHaveLength(1);

  const dialog = await correct(page, 4);
  await field(dialog, "amount").fill("40");
  const database = await reprise.read("shop.db");
  await reprise.write("shop.db", "no database ".repeat(1000));
  await press(dialog, "Save");
  await expect(dialog.locator("[data-failure]")).toContainText("not a database");
  await expectAccessible(page);
  await expect(field(dialog, "amount")).toHaveValue("40");
  await press(dialog, "Cancel");
  await press(page, "Refresh");
  await expect(page.locator("#unreachable")).toContainText(/The target cannot be read.*not a database/s);

  await reprise.write("shop.db", database);
  await press(page, "Refresh");
  await expect(rows(page)).toHaveCount(4);
});

test("a viewer is offered no action, and is refused one", async ({ page, open, reprise }) => {
  const inbox = inboxOf(await loadOrders(reprise));
  const value = await reprise.createToken("viewer");
  await page.context().addCookies([{ name: "reprise_session", value, url: reprise.url }]);
  await open(`${inbox}?dialog=discard&all=true`);
  await expect(page.getByRole("main").getByRole("button")).toHaveText(["Refresh", ...Array(4).fill("View")]);
  await expect(page.locator("dialog:not(#shortcuts), [type=checkbox]")).toHaveCount(0);
  const dialog = await openDialog(page, "View reject 2", "Reject 2, open");
  await expectAccessible(page);
  await expect(dialog.getByRole("button")).toHaveText(["Close"]);
  const reply = await page.request.post(reprise.url + inbox, { form: { dialog: "discard", all: "4" } });
  expect(reply.status()).toBe(403);

  await open("/manage/workflows/orders");
  await expect(button(page, "Preview load")).toHaveCount(0);
});

test("the value at fault is marked when the file spells its column another way", async ({
  page,
  open,
  reprise,
}) => {
  await open(inboxOf(await loadOrders(reprise, "ID,A-mount\n1,ten\n")));
  await expect(rows(page).locator("mark")).toHaveText(["A-mount ten"]);
});
