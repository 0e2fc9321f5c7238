import type { Page } from "@playwright/test";

import { expect, untilEnhanced } from "./fixtures.ts";

/** Parameters that choose a kind of view. Any other only chooses its rows. */
const KINDS = ["dialog", "do"];
/** Parameters that open a dialog about the thing that they name. */
const DIALOGS = ["delete", "disable", "discard", "drain", "edit", "log", "preview", "reject", "start"];

export function opensDialog(url: URL): boolean {
  return ["dialog", ...DIALOGS].some((name) => url.searchParams.has(name));
}

/** Addresses of the same shape show the same view of different things. */
function shapeOf(url: URL): string {
  const [, tab, page, ...rest] = url.pathname.split("/");
  const named = !["settings", undefined].includes(page) && rest.length > 0;
  const path = [tab, page, ...rest.map((part, at) => (at % 2 === 0 && named ? "one" : part))];
  const kinds = KINDS.map((name) => url.searchParams.get(name));
  const dialogs = DIALOGS.filter((name) => url.searchParams.has(name));
  return [...path, ...kinds, ...dialogs].filter(Boolean).join("-");
}

/** Where the page's links lead, and its buttons that only change the view. */
function waysOn(page: Page): Promise<string[]> {
  return page.evaluate(() => {
    const links = [...document.querySelectorAll("#page a[href]")].map(
      (link) => new URL(link.getAttribute("href") ?? "", location.href).href,
    );
    const buttons = [...document.querySelectorAll<HTMLButtonElement>("#page button")].flatMap((button) => {
      const form = button.form;
      if (form?.getAttribute("method") !== "get") return [];
      const fields = [...new FormData(form, button.type === "submit" ? button : null)];
      const query = new URLSearchParams(fields.map(([name, value]) => [name, value as string]));
      return [`${new URL(form.getAttribute("action") ?? "", location.href).href}?${query}`];
    });
    return [...links, ...buttons];
  });
}

/** Opens one of each view that can be reached from `starts` and is `wanted`. Gives their shapes. */
export async function tour(
  page: Page,
  starts: string[],
  wanted: (url: URL) => boolean,
  visit: (shape: string) => Promise<void>,
): Promise<string[]> {
  const views = new Map(
    starts.map((start, at) => [`${shapeOf(new URL(start))}${at ? `-${at}` : ""}`, start]),
  );
  const shown = [];
  for (const [shape, address] of views) {
    const answer = await page.request.get(address);
    expect.soft(answer.status(), address).toBe(200);
    if (!answer.ok() || !answer.headers()["content-type"]?.startsWith("text/html")) continue;
    await page.goto(address);
    await untilEnhanced(page);
    for (const url of (await waysOn(page)).map((way) => new URL(way))) {
      url.hash = "";
      if (wanted(url) && !views.has(shapeOf(url))) views.set(shapeOf(url), url.href);
    }
    await visit(shape);
    shown.push(shape);
  }
  return shown;
}
