import type { Locator, Page } from "@playwright/test";

import { expectAccessible } from "../support/accessibility.ts";
import { button, expect, instanceState, openDialog, press, test } from "../support/fixtures.ts";
import { SENDER, SMTP_PASSWORD } from "../support/mailpit.ts";
import { freePort } from "../support/programs.ts";
import { failsUntilMended } from "../support/workflows.ts";

const SETTINGS = "/manage/settings/recovery";
const INTERVAL = "Retry Interval (20–3600s)";
const ALERTS_ON = { send_email_alert: true, emails_to_alert: ["ops@example.test"] };
const CLASSES = {
  agent_connection: "On Agent Connection Failure",
  agent_process: "On Agent Process Failure",
  runtime_connection: "On Runtime Service Connection Failure",
  runtime_process: "On Runtime Service Process Failure",
  target_connection: "On Transformation Target Connection Failure",
  tracking_database: "On Tracking Database Connection Failure",
  read_audit: "On Read Audit Failure",
  other: "On Other Failure",
};

function editRecovery(page: Page): Promise<Locator> {
  return openDialog(page, "Edit", "Edit Recovery Settings");
}

function editSmtp(page: Page): Promise<Locator> {
  return openDialog(page, "Edit SMTP Server", "Edit SMTP Server Settings");
}

async function typeServer(smtp: Locator, port: number): Promise<void> {
  await smtp.getByLabel("SMTP Host").fill("127.0.0.1");
  await smtp.getByLabel("Security").selectOption("None");
  await smtp.getByLabel("SMTP Port").fill(String(port));
  await smtp.getByLabel("Sender Email Address").fill(SENDER);
}

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("recovery settings are refused whole, saved whole, and reset but for the alerts", async ({
      page,
      open,
      reprise,
    }) => {
      const defaults = await reprise.recoverySettings();
      await open(SETTINGS);
      const dialog = await editRecovery(page);
      const counts = Object.entries(CLASSES).map(([name, label], index) => ({
        name,
        label,
        count: index + 10,
      }));
      for (const { label, count } of counts) await dialog.getByLabel(label).fill(String(count));
      await dialog.getByLabel(INTERVAL).fill("19");
      await dialog.getByLabel("Send Email Alert").selectOption("Yes");
      await dialog.getByLabel("Emails to Alert").fill("ops@example.test, nobody");
      await press(dialog, "Save");
      await expect(dialog.getByLabel(INTERVAL)).toHaveAccessibleDescription(/20.*3,?600/);
      await expect(dialog.getByLabel("Emails to Alert")).toHaveAccessibleDescription(/nobody/);
      await expect(dialog.getByLabel(CLASSES.other)).toHaveValue("17");
      expect(await reprise.recoverySettings()).toEqual(defaults);

      await dialog.getByLabel(INTERVAL).fill("45");
      await dialog.getByLabel("Emails to Alert").fill("ops@example.test, dba@example.test");
      await page.keyboard.press("Enter");
      await expect(dialog).toBeHidden();
      await expect(page.getByRole("region", { name: "Retries and alerts" })).toContainText("45 s");
      const alerts = { send_email_alert: true, emails_to_alert: ["ops@example.test", "dba@example.test"] };
      const attempts = Object.fromEntries(counts.map(({ name, count }) => [name, count]));
      expect(await reprise.recoverySettings()).toEqual({ attempts, retry_interval_seconds: 45, ...alerts });

      await editRecovery(page);
      await dialog.getByLabel(INTERVAL).fill("99");
      await press(dialog, "Reset to Default");
      await expect(dialog.getByLabel(INTERVAL)).toHaveValue("30");
      expect(await reprise.recoverySettings()).toEqual({ ...defaults, ...alerts });
    });

    test("Test SMTP Settings sends a real mail with what is typed, and saves nothing", async ({
      page,
      open,
      reprise,
      mailpit,
    }) => {
      await open(SETTINGS);
      const recovery = await editRecovery(page);
      await expect(button(recovery, "Edit SMTP Server")).toBeHidden();
      await recovery.getByLabel("Send Email Alert").selectOption("Yes");
      await recovery.getByLabel("Emails to Alert").fill("typed@example.test");

      const smtp = await editSmtp(page);
      await typeServer(smtp, mailpit.smtpPort);
      await smtp.getByLabel("Sender Alias").fill("Night Shift");
      await smtp.getByLabel("Sender Email Password").fill(SMTP_PASSWORD);
      await press(smtp, "Test SMTP Settings");
      await expect(smtp.getByRole("status")).toContainText("sent to typed@example.test");
      expect(await mailpit.messages()).toMatchObject([
        { From: { Name: "Night Shift", Address: SENDER }, To: [{ Address: "typed@example.test" }] },
      ]);
      expect(await reprise.api("GET", "/settings/smtp")).toMatchObject({ host: "", password_set: false });

      if (!javaScriptEnabled) {
        await expect(smtp.getByLabel("Sender Email Password")).toHaveAccessibleDescription(/again/);
        await smtp.getByLabel("Sender Email Password").fill(SMTP_PASSWORD);
      }
      await press(smtp, "Save");
      await expect(smtp).toBeHidden();
      expect(await reprise.api("GET", "/settings/smtp")).toMatchObject({
        host: "127.0.0.1",
        password_set: true,
      });
      await expect(recovery.getByLabel("Emails to Alert")).toHaveValue("typed@example.test");
      await recovery.getByLabel("Send Email Alert").selectOption("No");
      await expect(button(recovery, "Edit SMTP Server")).toBeHidden();
    });
  });
}

test("a test against a closed port names the step, and what was typed stays", async ({
  page,
  open,
  reprise,
}) => {
  await reprise.changeRecoverySettings(ALERTS_ON);
  await open(SETTINGS);
  const recovery = await editRecovery(page);
  const smtp = await editSmtp(page);
  const closed = await freePort();
  await typeServer(smtp, closed);
  await press(smtp, "Test SMTP Settings");
  await expect(smtp.getByRole("alert")).toContainText(/connection.*refused/is);
  await expect(smtp.getByLabel("SMTP Port")).toHaveValue(String(closed));
  await expectAccessible(page);

  await page.keyboard.press("Escape");
  await expect(smtp).toBeHidden();
  await expect(button(recovery, "Edit SMTP Server")).toBeFocused();
});

test("the port follows Security until it is changed", async ({ page, open, reprise }) => {
  await reprise.changeRecoverySettings(ALERTS_ON);
  await open(SETTINGS);
  await editRecovery(page);
  const smtp = await editSmtp(page);
  const [security, port] = [smtp.getByLabel("Security"), smtp.getByLabel("SMTP Port")];
  await expect(port).toHaveValue("465");
  await security.selectOption("STARTTLS");
  await expect(port).toHaveValue("587");
  await security.selectOption("None");
  await expect(port).toHaveValue("25");
  await port.fill("2525");
  await security.selectOption("TLS");
  await expect(port).toHaveValue("2525");
});

test("a certificate that is markup stays text, and its problem is shown beside it", async ({
  page,
  open,
  reprise,
}) => {
  await reprise.changeRecoverySettings(ALERTS_ON);
  await open(SETTINGS);
  await editRecovery(page);
  const smtp = await editSmtp(page);
  await typeServer(smtp, await freePort());
  await smtp.getByText("Advanced").click();
  await smtp.getByLabel("CA Certificate").fill("</textarea><img src=x>&amp;");
  await smtp.getByText("Advanced").click();
  await press(smtp, "Save");
  await expect(smtp.getByLabel("CA Certificate")).toBeFocused();
  await expect(smtp.getByLabel("CA Certificate")).toHaveText("</textarea><img src=x>&amp;");
  await expect(page.locator("img")).toHaveCount(0);
});

test("a stored password is used again, and never reaches the browser or another port", async ({
  page,
  open,
  reprise,
  mailpit,
}) => {
  await reprise.changeRecoverySettings(ALERTS_ON);
  await reprise.api("PUT", "/settings/smtp", mailpit.settings);
  const received: Promise<string>[] = [];
  page.on("response", (response) => {
    if (response.url().includes(SETTINGS)) received.push(response.text().catch(() => ""));
  });
  await open(SETTINGS);
  await editRecovery(page);
  const smtp = await editSmtp(page);
  await expect(smtp.getByLabel("Sender Email Password")).toHaveValue("");

  await smtp.getByLabel("SMTP Port").fill(String(await freePort()));
  await press(smtp, "Test SMTP Settings");
  await expect(smtp.getByRole("alert")).toContainText("The stored password was not used");
  await smtp.getByLabel("SMTP Port").fill(String(mailpit.smtpPort));
  await smtp.getByLabel("Sender Alias").fill("New Alias");
  await press(smtp, "Test SMTP Settings");
  await expect(smtp.getByRole("status")).toContainText("was sent");
  await press(smtp, "Save");
  await expect(smtp).toBeHidden();

  await reprise.runUntil("failed", failsUntilMended());
  const fromAlias = { From: { Name: "New Alias" } };
  await expect.poll(() => mailpit.messages()).toMatchObject([fromAlias, fromAlias]);

  await editSmtp(page);
  await smtp.getByLabel("Remove the stored password").check();
  await press(smtp, "Save");
  await expect(smtp).toBeHidden();
  expect(await reprise.api("GET", "/settings/smtp")).toMatchObject({ password_set: false });
  const pages = (await Promise.all(received)).join();
  expect(pages).toContain("Sender Email Password");
  expect(pages).not.toContain(SMTP_PASSWORD);
});

test("unsent mail is shown until it is discarded or sent, and its link opens the instance", async ({
  page,
  open,
  reprise,
  mailpit,
}) => {
  await open("/monitor");
  const notice = page.getByRole("complementary", { name: "Alerts" });
  await expect(notice).toContainText("No alert can be sent");
  await reprise.changeRecoverySettings(ALERTS_ON);
  await reprise.api("PUT", "/settings/smtp", { ...mailpit.settings, port: await freePort() });
  await reprise.runUntil("failed", failsUntilMended());
  await reprise.runUntil("failed", failsUntilMended());
  await notice.getByRole("link", { name: "2 unsent messages" }).click();
  const mails = page.getByRole("main").getByRole("listitem");
  await expect(mails).toHaveText([/Unsent.*refused/is, /Unsent.*refused/is]);

  await press(mails.first(), "Discard");
  await expect(page.getByRole("dialog")).toBeVisible();
  await expectAccessible(page);
  await press(page.getByRole("dialog"), "Discard message");
  await expect(mails).toHaveCount(1);
  const retried = page.waitForResponse((response) => response.request().method() === "POST");
  await press(page, "Retry now");
  expect((await retried).status()).toBe(303);

  await reprise.api("PUT", "/settings/smtp", mailpit.settings);
  await expect(page.getByText("No unsent messages")).toBeVisible();
  await expect(notice).toBeHidden();
  await expect.poll(() => mailpit.messages()).toHaveLength(1);
  await page.goto((await mailpit.newestText()).match(/http:\/\/127\.0\.0\.1\S+/)?.[0] ?? "about:blank");
  await expect(instanceState(page)).toHaveText("Failed");
  await expect(page.getByRole("region", { name: "Mail" })).toContainText("Sent");
});

test("a Save that finds no server says so, and works once the server is back", async ({
  page,
  open,
  reprise,
}) => {
  await open(SETTINGS);
  const dialog = await editRecovery(page);
  await dialog.getByLabel(INTERVAL).fill("75");
  await reprise.kill();
  await press(dialog, "Save");
  await expect(dialog.getByRole("alert")).toContainText("The server did not answer");
  await expectAccessible(page);

  await reprise.serve();
  await press(dialog, "Save");
  await expect(dialog).toBeHidden();
  expect(await reprise.recoverySettings()).toMatchObject({ retry_interval_seconds: 75 });
});

test("the commit size of queues is checked and saved", async ({ page, open }) => {
  await open(SETTINGS);
  const dialog = await openDialog(page, "Change commit size", "Queue commit size");
  await dialog.getByLabel("Messages per commit").fill("0");
  await press(dialog, "Save");
  await expect(dialog).toContainText("from 1 to 1,000,000");
  await dialog.getByLabel("Messages per commit").fill("2500");
  await press(dialog, "Save");
  await expect(page.locator("#queues")).toContainText("2,500");
});
