import type { Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { button, expect, openDialog, press, test } from "../support/fixtures.ts";
import { PASSWORD, type Reprise } from "../support/reprise.ts";
import { failsUntilMended } from "../support/workflows.ts";

async function become(page: Page, reprise: Reprise, role: string): Promise<void> {
  await reprise.api("POST", "/users", { name: role, role, password: PASSWORD });
  await page.request.post(`${reprise.url}/login`, {
    form: { user: role, password: PASSWORD },
    maxRedirects: 0,
  });
}

test("a user is created, changed, disabled and deleted, but not the last administrator", async ({
  page,
  open,
}) => {
  await open("/security/users");
  let dialog = await openDialog(page, "New user", "New User");
  await dialog.getByLabel("Name").fill("ana");
  await dialog.getByLabel("Password").fill("short");
  await press(dialog, "Create user");
  await expect(dialog.getByText("Give from 12 to 256")).toBeVisible();
  await expectAccessible(page);
  await dialog.getByLabel("Password").fill(PASSWORD);
  await press(dialog, "Create user");
  await expect(page.locator("#user-ana")).toContainText("Viewer");

  dialog = await openDialog(page, "Edit ana", "Edit ana");
  await dialog.getByLabel("Role").selectOption("operator");
  await dialog.getByLabel("Disabled").check();
  await expectAccessible(page);
  await press(dialog, "Save");
  await expect(page.locator("#user-ana")).toContainText("DisabledOperator");
  await expectAccessible(page);
  await press(await openDialog(page, "Delete ana", "Delete ana?"), "Delete user");
  await expect(page.locator("#user-ana")).toHaveCount(0);

  dialog = await openDialog(page, "Delete admin", "Delete admin?");
  await press(dialog, "Delete user");
  await expect(dialog).toContainText("no enabled administrator");
  await expectAccessible(page);
});

test("a group gives its members its role until it is deleted", async ({ page, open, reprise }) => {
  await reprise.api("POST", "/users", { name: "ana", role: "viewer", password: PASSWORD });
  await open("/security/groups");
  await expectAccessible(page);
  const dialog = await openDialog(page, "New group", "New Group");
  await dialog.getByLabel("Name").fill("finance");
  await dialog.getByLabel("Members").fill("anna");
  await press(dialog, "Save");
  await expect(dialog).toContainText('Did you mean "ana"?');
  await expectAccessible(page);
  await dialog.getByLabel("Members").fill("ana\nadmin");
  await press(dialog, "Save");
  await expect(page.locator("#group-finance")).toContainText("No roleadmin, ana");
  const edit = await openDialog(page, "Edit finance", "Edit finance");
  await edit.getByLabel("Role").selectOption("operator");
  await press(edit, "Save");
  await expect(page.locator("#group-finance")).toContainText("Operatoradmin, ana");
  await expectAccessible(page);
  expect(await reprise.api("GET", "/users/ana")).toMatchObject({ role: "operator" });

  await press(await openDialog(page, "Delete finance", "Delete finance?"), "Delete group");
  await expect(page.getByText("No groups yet")).toBeVisible();
  expect(await reprise.api("GET", "/users/ana")).toMatchObject({ role: "viewer" });
});

test("an operator's token is shown once, and works until it is revoked", async ({ page, open, reprise }) => {
  await become(page, reprise, "operator");
  await open("/security/tokens");
  await expect(page.getByText("No tokens yet")).toBeVisible();
  await expectAccessible(page);
  const dialog = await openDialog(page, "New token", "New Token");
  await expect(dialog.getByLabel("Role").getByRole("option")).toHaveText([/^Viewer/, /^Operator/]);
  await dialog.getByLabel("Name").fill("nightly");
  await expectAccessible(page);
  await press(dialog, "Create token");
  const made = page.getByRole("dialog", { name: "Copy Your Token" });
  const token = await made.getByLabel("nightly").inputValue();
  await expectAccessible(page);
  await press(made, "Done");
  const status = async (): Promise<number> =>
    (await fetch(`${reprise.url}/api/v1/account`, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await status()).toBe(200);

  await open("/security/tokens");
  expect(await page.content()).not.toContain(token);
  await expectAccessible(page);
  await press(await openDialog(page, "Revoke nightly", "Revoke nightly?"), "Revoke token");
  await expect(page.getByText("No tokens yet")).toBeVisible();
  expect(await status()).toBe(401);
});

test("a changed password keeps this session and ends the others", async ({
  page,
  open,
  reprise,
  request,
}) => {
  await request.post(`${reprise.url}/login`, {
    form: { user: "admin", password: PASSWORD },
    maxRedirects: 0,
  });
  const other = async (): Promise<number> =>
    (await request.get(`${reprise.url}/monitor`, { maxRedirects: 0 })).status();
  expect(await other()).toBe(200);
  await open("/security/account");
  const dialog = await openDialog(page, "Change password", "Change Password");
  await dialog.getByLabel("Present password").fill("not this one");
  await dialog.getByLabel("New password", { exact: true }).fill("a brand new password");
  await dialog.getByLabel("New password again").fill("a brand new password");
  await press(dialog, "Change password");
  await expect(dialog).toContainText("not your present password");
  await expectAccessible(page);
  await dialog.getByLabel("Present password").fill(PASSWORD);
  await press(dialog, "Change password");
  await expect(page.getByText("Your password is changed")).toBeVisible();
  await expectAccessible(page);
  expect(await other()).toBe(303);
});

test("each role is offered its own buttons and no others", async ({ page, reprise }) => {
  const roles = ["viewer", "operator", "deployer", "administrator"];
  const offers = [
    [`/monitor/instances/${await reprise.runUntil("failed", failsUntilMended())}`, "Recover", "operator"],
    ["/manage/workflows", "Deploy", "deployer"],
    ["/manage/schedules", "New schedule", "deployer"],
    ["/manage/secrets", "New secret", "deployer"],
    ["/manage/connections", "New connection", "administrator"],
    ["/manage/settings/recovery", "Edit", "administrator"],
  ] as const;
  for (const [rank, role] of roles.entries()) {
    await become(page, reprise, role);
    for (const [path, label, least] of offers) {
      await page.goto(reprise.url + path);
      await expect(button(page, label), `${label} for ${role}`).toHaveCount(
        rank >= roles.indexOf(least) ? 1 : 0,
      );
    }
  }
});
