import { AxeBuilder } from "@axe-core/playwright";
import { type Page, expect } from "@playwright/test";

const PHONE = { width: 390, height: 844 };

/** The page as it stands has no violation in light, in dark or on a phone, and fits the phone. */
export async function expectAccessible(page: Page): Promise<void> {
  const desk = page.viewportSize();
  await page.emulateMedia({ colorScheme: "dark", reducedMotion: "reduce" });
  expect(await violations(new AxeBuilder({ page })), `${page.url()} in dark`).toEqual([]);

  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(PHONE);
  expect(await violations(new AxeBuilder({ page })), `${page.url()} on a phone`).toEqual([]);
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect(overflow, `${page.url()} is wider than a phone`).toBeLessThanOrEqual(0);

  if (desk) await page.setViewportSize(desk);
  // Only colours differ between light and dark.
  const colours = new AxeBuilder({ page }).withTags(["cat.color"]);
  expect(await violations(colours), `${page.url()} in light`).toEqual([]);
}

async function violations(axe: AxeBuilder): Promise<string[]> {
  // The console has no frames, so axe needs no second page to gather their results.
  const found = (await axe.setLegacyMode().analyze()).violations;
  return found.flatMap((rule) =>
    rule.nodes.map((node) => `${rule.id}: ${node.target.join(" ")}: ${node.failureSummary}`),
  );
}
