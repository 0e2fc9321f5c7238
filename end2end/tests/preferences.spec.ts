import type { Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { expect, openDialog, press, test, untilEnhanced } from "../support/fixtures.ts";
import { QUICK } from "../support/workflows.ts";

function colourScheme(page: Page): Promise<string> {
  return page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
}

test("times and colours follow the preferences, after a restart too", async ({ page, reprise, open }) => {
  const id = await reprise.runUntil("completed", QUICK);
  await open("/security/preferences");
  await page.getByLabel("Time zone").selectOption("Asia/Kolkata");
  await page.getByLabel("Theme").selectOption("Dark");
  await press(page, "Save");
  await expect(page.getByText("Your preferences are saved.")).toBeVisible();
  expect(await colourScheme(page)).toBe("dark");

  await reprise.kill();
  await reprise.serve();
  await open(`/monitor/instances/${id}`);
  expect(await colourScheme(page)).toBe("dark");
  const time = page.locator("time").first();
  const at = new Date((await time.getAttribute("datetime")) ?? "");
  await expect(time).toHaveText(`${at.toLocaleString("sv", { timeZone: "Asia/Kolkata" })} IST`);

  expect(await reprise.api("GET", "/preferences")).toEqual({
    timezone: "UTC",
    theme: "system",
    shortcuts: true,
  });
  await expect(reprise.api("PUT", "/preferences", { timezone: "Mars/Olympus" })).rejects.toThrow(
    "name of a time zone",
  );
});

test("shortcuts go to pages, rows and the search, and leave typed text alone", async ({
  page,
  reprise,
  open,
}) => {
  const older = await reprise.runUntil("completed", QUICK);
  await reprise.runUntil("completed", QUICK);
  await open("/monitor");
  for (const key of "jjjk") await page.keyboard.press(key);
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`/instances/${older}$`));

  await untilEnhanced(page);
  await page.keyboard.type("gw");
  await expect(page).toHaveURL(/manage\/workflows$/);
  await untilEnhanced(page);
  await page.keyboard.type("/gs?");
  await expect(page.getByRole("searchbox")).toHaveValue("gs?");
  await expect(page.getByRole("dialog")).toBeHidden();
});

test("the sheet lists the shortcuts, which can be turned off", async ({ page, open }) => {
  await open("/security/preferences");
  const sheet = page.getByRole("dialog", { name: "Keyboard shortcuts" });
  await page.keyboard.press("?");
  await expect(sheet).toContainText("Next row");
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  await expect(sheet).toBeHidden();

  await page.getByLabel("Single keys are shortcuts").uncheck();
  await press(page, "Save");
  await expect(page.getByText("Your preferences are saved.")).toBeVisible();
  await page.keyboard.press("?");
  await expect(sheet).toBeHidden();
  await expect(await openDialog(page, "Keyboard shortcuts", "Keyboard shortcuts")).toContainText(
    "They are off.",
  );
});

test("the first Tab offers to pass over the navigation", async ({ page, open }) => {
  await open("/manage/connections");
  await page.keyboard.press("Tab");
  await expect(page.getByRole("link", { name: "Skip to content" })).toBeInViewport();
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await expect(page.locator("main :focus")).toBeVisible();
});
