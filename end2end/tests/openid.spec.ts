import type { Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { test as base, expect, openDialog, press } from "../support/fixtures.ts";
import { CLIENT, type IdentityProvider, startProvider } from "../support/provider.ts";
import type { Reprise } from "../support/reprise.ts";

const test = base.extend<{ provider: IdentityProvider }>({
  provider: async ({ reprise }, use) => {
    const provider = await startProvider(`${reprise.url}/login/openid/callback`);
    await use(provider);
    provider.close();
  },
});

async function trust(reprise: Reprise, { issuer }: IdentityProvider, more = {}): Promise<void> {
  await reprise.api("PUT", "/settings/openid", { issuer, ...CLIENT, scopes: ["profile", "groups"], ...more });
}

async function leaveFor(page: Page, address: string): Promise<void> {
  await page.context().clearCookies();
  await page.goto(address);
  await page.getByRole("link", { name: "Continue with localhost" }).click();
  await expect(page.locator("[name=login]")).toBeVisible();
}

async function signIn(page: Page, subject: string): Promise<void> {
  await page.locator("[name=login]").fill(subject);
  await page.locator("[name=password]").fill("any");
  await press(page, "Sign-in");
  await press(page, "Continue");
}

test("a provider is set up and turned off in the console, which never shows its secret", async ({
  page,
  open,
  reprise,
  provider,
}) => {
  await open("/security/openid");
  await expect(page.getByText(`${reprise.url}/login/openid/callback`)).toBeVisible();
  await expectAccessible(page);
  const dialog = await openDialog(page, "Set up", "Edit OpenID Connect");
  await dialog.getByLabel("Issuer").fill("http://id.example.invalid");
  await dialog.getByLabel("Client ID").fill(CLIENT.client_id);
  await dialog.getByLabel("Client secret").fill(CLIENT.client_secret);
  await press(dialog, "Save");
  await expect(dialog.getByText("Give an https address")).toBeVisible();
  await expectAccessible(page);
  await dialog.getByLabel("Issuer").fill(provider.issuer);
  await press(dialog, "Save");
  await expect(page.getByRole("region", { name: "Provider" })).toContainText("Client secretSet");
  await expectAccessible(page);
  const settings = JSON.stringify(await reprise.api("GET", "/settings/openid"));
  expect((await page.content()) + settings + reprise.output).not.toContain("s secret");
  expect(await reprise.api("PUT", "/settings/openid", { client_id: "other" })).toMatchObject({
    client_secret_set: false,
  });

  await press(await openDialog(page, "Turn off", "Turn off OpenID Connect?"), "Turn off");
  await expect(page.getByText("No provider yet")).toBeVisible();
});

test("under a base path, a log-in that another process finishes ends on the page asked for", async ({
  page,
  reprise,
}) => {
  await reprise.serveBehind(`${reprise.url}/etl`);
  const provider = await startProvider(`${reprise.url}/login/openid/callback`);
  provider.people["1"] = { preferred_username: "ana", groups: ["data-team"] };
  await trust(reprise, provider, { default_role: "viewer" });
  await reprise.api("PUT", "/groups/engineers", { role: "deployer", provider_groups: ["data-team"] });
  const asked = `${reprise.url}/security/account`;
  const account = page.getByRole("region", { name: "Details" });

  await leaveFor(page, asked);
  await reprise.kill();
  await reprise.serve();
  await signIn(page, "1");
  await expect(page).toHaveURL(asked);
  await expect(account).toContainText("UseranaRoleDeployerGroupsengineers");

  // The subject is the identity, and the groups are read anew.
  provider.people["1"] = { preferred_username: "renamed", groups: [] };
  await leaveFor(page, asked);
  await signIn(page, "1");
  await expect(account).toContainText("UseranaRoleViewerGroupsNone");

  await reprise.api("PUT", "/settings/openid", { default_role: null });
  await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
  provider.close();
});

test("a person called admin gets a user of their own, and no access without a role", async ({
  page,
  reprise,
  provider,
}) => {
  provider.people["2"] = { preferred_username: "admin" };
  await trust(reprise, provider);
  await leaveFor(page, `${reprise.url}/monitor`);
  await signIn(page, "2");
  await expect(page.getByRole("alert")).toContainText("admin-2 has no role");
  await expectAccessible(page);
  await page.goto(`${reprise.url}/monitor`);
  await expect(page).toHaveURL(/\/login/);

  await reprise.api("PATCH", "/users/admin-2", { role: "viewer" });
  await leaveFor(page, `${reprise.url}/security/users`);
  await signIn(page, "2");
  await expect(page.getByText("admin-2 has the role viewer")).toBeVisible();
});

test("a reply with the wrong state, nonce or browser logs nobody in", async ({ page, reprise, provider }) => {
  await trust(reprise, provider, { default_role: "viewer" });
  const leaveWith = async (changed: string): Promise<void> => {
    await page.context().clearCookies();
    const reply = await page.request.get(`${reprise.url}/login/openid`, { maxRedirects: 0 });
    const address = new URL(reply.headers().location ?? "");
    address.searchParams.set(changed, "another");
    await page.goto(address.href);
  };
  await leaveWith("state");
  await signIn(page, "3");
  await expect(page.getByRole("alert")).toContainText("did not begin in this browser");

  await leaveWith("nonce");
  await signIn(page, "3");
  await expect(page.getByRole("alert")).toContainText(/nonce/i);

  await leaveFor(page, `${reprise.url}/monitor`);
  await page.context().clearCookies({ name: "reprise_openid" });
  await signIn(page, "3");
  await expect(page.getByRole("alert")).toContainText("did not begin in this browser");
  expect(await reprise.api("GET", "/users")).toMatchObject({ items: [{ name: "admin" }] });
});
