import { expect, instanceState, logIn, press, test, untilEnhanced } from "../support/fixtures.ts";
import { loadOrders } from "../support/orders.ts";
import { startProxy } from "../support/proxy.ts";
import { PASSWORD } from "../support/reprise.ts";
import { QUICK, WAITS_FOR_GO, failsUntilMended } from "../support/workflows.ts";

test("a deep link comes back to its page after a wrong and then a right password", async ({
  page,
  reprise,
}) => {
  const link = `${reprise.url}/monitor/instances/${await reprise.runUntil("completed", QUICK)}`;
  await page.goto(link);
  await logIn(page, "not the password");
  await expect(page.getByRole("alert")).toContainText("password");
  await expect(page.getByLabel("User")).toHaveValue("admin");

  await logIn(page);
  await expect(page).toHaveURL(link);
  await expect(instanceState(page)).toHaveText("Completed");
  expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: "Lax", secure: false }]);
});

test("a cookie is worth nothing after log-out", async ({ page, open, reprise }) => {
  await open("/monitor");
  const cookies = await page.context().cookies();
  await press(page, "Log out");
  await expect(page).toHaveURL(/\/login/);

  await page.context().addCookies(cookies);
  await page.goto(`${reprise.url}/monitor`);
  await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
});

test("log-in leads only to pages of the console", async ({ request, reprise }) => {
  const elsewhere = [
    "https://other.test/",
    "//other.test",
    "/\\other.test",
    "/monitor/../..//other.test",
    "/monitor\r\nx: y",
  ];
  for (const next of elsewhere) {
    const form = { user: "admin", password: PASSWORD, next };
    const reply = await request.post(`${reprise.url}/login`, { form, maxRedirects: 0 });
    expect(reply.headers().location, next).toBe("/monitor");
  }
});

test("a form on another origin cannot act for a logged-in user", async ({ page, open, reprise }) => {
  const id = await reprise.runUntil("running", WAITS_FOR_GO);
  await open("/monitor");
  // Another port of the same host is the same site, so the cookie is sent and cannot be what saves us.
  const other = await startProxy("/unused", reprise.port);
  const abort = `${reprise.url}/monitor/instances/${id}?dialog=abort`;
  const body = `<form method="post" action="${abort}"><button>Win a prize</button></form>`;
  await page.route(other.url, (route) => route.fulfill({ contentType: "text/html", body }));
  await page.goto(other.url);
  const reply = page.waitForResponse(abort);
  await press(page, "Win a prize");
  expect((await reply).status()).toBe(403);
  other.close();

  const oldBrowser = await page.request.post(abort, { form: {}, headers: { origin: "http://other.test" } });
  expect(oldBrowser.status()).toBe(403);
  expect((await reprise.instance(id)).state).toBe("running");
});

test("behind an HTTPS proxy, the public origin may post and the cookie is Secure", async ({
  request,
  reprise,
}) => {
  await reprise.serveBehind("https://etl.example.test/etl");
  const from = (origin: string): ReturnType<typeof request.post> =>
    request.post(`${reprise.url}/login`, {
      form: { user: "admin", password: PASSWORD },
      headers: { origin },
      maxRedirects: 0,
    });
  expect((await from("https://other.example.test")).status()).toBe(403);
  expect((await from("https://etl.example.test")).headers()["set-cookie"]).toMatch(/Path=\/etl;.*; Secure$/);
});

test("everything stays under the base path of a proxy", async ({ page, reprise }) => {
  const proxy = await startProxy("/etl", reprise.port);
  await reprise.serveBehind(proxy.url);
  const id = await reprise.runUntil("failed", failsUntilMended());

  await page.goto(`${proxy.url}/monitor/instances/${id}`);
  await logIn(page);
  await untilEnhanced(page);
  expect(await page.context().cookies()).toMatchObject([{ path: "/etl" }]);
  await reprise.write("mended");
  await press(page, "Recover");
  await press(page.getByRole("dialog"), "Recover");
  await expect(instanceState(page)).toHaveText("Completed");

  const pages = [
    `/monitor/instances/${id}`,
    "/monitor/rejects",
    `/monitor/instances/${await loadOrders(reprise)}/rejects/load?reject=2`,
    "/manage/workflows/orders?preview=load",
    "/manage",
    "/manage/workflows/fragile",
    "/manage/connections?dialog=new",
    "/manage/secrets?dialog=new",
    "/manage/variables",
    "/manage/outbox",
    "/manage/settings",
    "/nowhere",
    "",
    "/",
  ];
  for (const path of pages) {
    await page.goto(proxy.url + path);
    const addresses = (await page.content()).match(/(?<= (href|src|action)=")[^"]*/g) ?? [];
    expect(addresses.length).toBeGreaterThan(2);
    const outside = addresses.filter((address) => !address.startsWith("/etl/"));
    // The page for a wrong address has no navigation to skip.
    expect(outside, path).toEqual(path === "/nowhere" ? [] : ["#main"]);
  }
  await reprise.runUntil("completed", QUICK);
  await expect(page.getByRole("link", { name: "quick" })).toBeVisible();

  await press(page, "Log out");
  await expect(page).toHaveURL(new RegExp(`^${proxy.url}/login`));
  expect(await page.context().cookies()).toEqual([]);
  expect(proxy.paths).toContain("/etl/changes");
  expect(proxy.paths.filter((path) => !path.startsWith("/etl"))).toEqual([]);
  proxy.close();
});

test("a first visit gets uncached pages and under 190 KB of assets, all from this server", async ({
  page,
  open,
  reprise,
}) => {
  const assets: Promise<number>[] = [];
  const hosts = new Set<string>();
  page.on("request", (request) => hosts.add(new URL(request.url()).origin));
  page.on("response", (response) => {
    if (response.url().includes("/assets/")) {
      assets.push(
        response
          .request()
          .sizes()
          .then((sizes) => sizes.responseBodySize),
      );
    }
  });
  await open("/monitor");
  const sizes = await Promise.all(assets);
  expect(sizes.length).toBeGreaterThanOrEqual(4);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(190_000);
  expect([...hosts]).toEqual([reprise.url]);

  expect((await page.request.get(`${reprise.url}/monitor`)).headers()).toMatchObject({
    "cache-control": "no-store",
    "content-security-policy": expect.stringContaining("frame-ancestors 'none'"),
  });
});
