import { join, parse } from "node:path";

import { AxeBuilder } from "@axe-core/playwright";
import { type Page, expect, test } from "@playwright/test";

const PHONE = { width: 390, height: 844 };

/** A folder to leave a picture of each checked view in. */
const PICTURES = process.env.REPRISE_TEST_PICTURES;
let checks = 0;

async function takePicture(page: Page, name: string): Promise<void> {
  if (!PICTURES) return;
  const fullPage = !(await page.getByRole("dialog").last().isVisible());
  await page.screenshot({ path: join(PICTURES, `${name}.png`), fullPage });
}

/** The page as it stands has no violation in light, in dark or on a phone, and fits the phone. */
export async function expectAccessible(page: Page, view?: string): Promise<void> {
  const name = view ?? `${parse(test.info().file).name}-${test.info().line}-${++checks}`;
  await takePicture(page, name);
  const desk = page.viewportSize();
  await page.emulateMedia({ colorScheme: "dark", reducedMotion: "reduce" });
  expect.soft(await violations(new AxeBuilder({ page })), `${page.url()} in dark`).toEqual([]);

  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(PHONE);
  await takePicture(page, `${name}.phone`);
  expect.soft(await violations(new AxeBuilder({ page })), `${page.url()} on a phone`).toEqual([]);
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect.soft(overflow, `${page.url()} is wider than a phone`).toBeLessThanOrEqual(0);

  if (desk) await page.setViewportSize(desk);
  // Only colours differ between light and dark.
  const colours = new AxeBuilder({ page }).withRules(["color-contrast", "link-in-text-block"]);
  expect.soft(await violations(colours), `${page.url()} in light`).toEqual([]);
}

/** Tab comes to each link, button and field that is shown, within the dialog if one is open. */
export async function expectWithinReachOfKeys(page: Page): Promise<void> {
  const unreached = await page.evaluateHandle(() => {
    const within = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
    const controls = within.querySelectorAll(
      ":is(a[href], button, input, select, textarea, summary):not(:disabled)",
    );
    // Arrow keys move within a group of radio buttons.
    const left = new Set(
      [...controls].filter(
        (it) => it.checkVisibility({ visibilityProperty: true }) && !it.matches("[type=radio]"),
      ),
    );
    left.delete(document.activeElement as Element);
    document.addEventListener("focusin", ({ target }) => left.delete(target as Element));
    return left;
  });
  const left = (): Promise<string[]> =>
    unreached.evaluate((all) => [...all].filter((it) => it.isConnected).map((it) => it.outerHTML));
  // A field for a date takes several presses, and so does the way round through the browser.
  for (let round = 0; round < 3; round++) {
    const count = (await left()).length;
    if (count === 0) break;
    for (let press = 0; press < count + 10; press++) await page.keyboard.press("Tab");
  }
  expect.soft(await left(), `${page.url()} by keyboard`).toEqual([]);
}

async function violations(axe: AxeBuilder): Promise<string[]> {
  // The console has no frames, so axe needs no second page to gather their results.
  const found = (await axe.setLegacyMode().analyze()).violations;
  return found.flatMap((rule) =>
    rule.nodes.map((node) => `${rule.id}: ${node.target.join(" ")}: ${node.failureSummary}`),
  );
}
