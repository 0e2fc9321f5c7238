import { type Locator, type Page, test as base, expect } from "@playwright/test";

import { Mailpit } from "./mailpit.ts";
import { PASSWORD, Reprise } from "./reprise.ts";

export { expect };

interface Fixtures {
  reprise: Reprise;
  mailpit: Mailpit;
  /** Opens a path of the console, logged in, and waits for the wasm to take over. */
  open: (path: string) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  reprise: async ({}, use, info) => {
    const reprise = await Reprise.create();
    await use(reprise);
    await info.attach("server log", { body: reprise.output });
    await reprise.remove();
  },
  mailpit: async ({}, use) => {
    const mailpit = await Mailpit.start();
    await use(mailpit);
    await mailpit.stop();
  },
  // A panic in the wasm, or a breach of the content security policy, fails any test.
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
  open: async ({ page, reprise, javaScriptEnabled }, use) => {
    const form = { user: "admin", password: PASSWORD };
    await page.request.post(`${reprise.url}/login`, { form, maxRedirects: 0 });
    await use(async (path) => {
      await page.goto(reprise.url + path);
      if (javaScriptEnabled) await untilEnhanced(page);
    });
  },
});

export async function untilEnhanced(page: Page): Promise<void> {
  await expect(page.locator("html[data-enhanced]")).toBeAttached();
}

export async function logIn(page: Page, password = PASSWORD): Promise<void> {
  await page.getByLabel("User").fill("admin");
  await page.getByLabel("Password").fill(password);
  await press(page, "Log in");
}

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function press(within: Page | Locator, name: string): Promise<void> {
  return button(within, name).click();
}

/** Presses a button, and gives the dialog that it opens. */
export async function openDialog(page: Page, opener: string, title: string): Promise<Locator> {
  await press(page, opener);
  const dialog = page.getByRole("dialog", { name: title });
  await expect(dialog).toBeVisible();
  return dialog;
}

export function instanceState(page: Page): Locator {
  return page.locator("#instance-state .state");
}

export function summary(page: Page): Locator {
  return page.getByRole("region", { name: "Summary" });
}

export function attempts(page: Page, task: string): Locator {
  return page.locator(`tbody[id^="attempt-${task}-"]`);
}
