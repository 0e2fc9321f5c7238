import type { Locator } from "@playwright/test";

import { button, expect, openDialog, press, test } from "../support/fixtures.ts";

const PASSWORD_IN_URL = "url-marker-41";

function flow(name: string, command = "echo one"): string {
  return `workflow: ${name}\ntasks:\n  - name: work\n    command: ${command}\n`;
}

function editor(dialog: Locator): Locator {
  return dialog.getByLabel("Workflow file");
}

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("Deploy locates errors, keeps the text, and sends no password back", async ({ page, open }) => {
      await open("/manage/workflows");
      const dialog = await openDialog(page, "Deploy", "Deploy a workflow");
      const sql = `{ url: "postgres://etl:${PASSWORD_IN_URL}@127.0.0.1/dw", run: SELECT 1 }`;
      const good = `${flow("pasted", "echo '</textarea>'")}  - { name: ask, sql: ${sql} }\n`;
      const bad = good.replace("command", "comand");
      await editor(dialog).fill(bad);
      const [answer] = await Promise.all([
        page.waitForResponse((response) => response.request().method() === "POST"),
        press(dialog, "Deploy"),
      ]);
      expect(await answer.text()).not.toContain(PASSWORD_IN_URL);
      await expect(editor(dialog)).toHaveAccessibleDescription(/line 4, column 5: .*`command`/);
      await expect(editor(dialog)).toHaveValue(javaScriptEnabled ? bad : bad.replace(PASSWORD_IN_URL, "***"));

      await editor(dialog).fill(good.replace(PASSWORD_IN_URL, "***"));
      await press(dialog, "Deploy");
      await expect(editor(dialog)).toHaveAccessibleDescription(/stars stand for a password/);
      await editor(dialog).fill(good);
      await press(dialog, "Deploy");
      await expect(page.getByRole("region", { name: "Source" })).toContainText("postgres://etl@127.0.0.1/dw");
    });

    test("an edit shows what it changes, and overwrites no other by accident", async ({
      page,
      open,
      reprise,
    }) => {
      const failed = await reprise.runUntil("failed", flow("flow", "exit 1"));
      await open("/manage/workflows/flow");
      const dialog = await openDialog(page, "Edit", "Edit flow");
      await editor(dialog).fill(flow("flow", "echo mine"));
      await press(dialog, "Check");
      await expect(dialog).toContainText(`only by choosing a definition: ${failed}`);
      await expect(dialog.locator('[data-change="added"]')).toContainText("echo mine");

      await reprise.deploy(flow("flow", "echo theirs"));
      await press(dialog, "Deploy");
      await expect(dialog.locator('[data-change="removed"]')).toContainText("echo theirs");
      await expect(editor(dialog)).toHaveValue(flow("flow", "echo mine"));
      await dialog.getByLabel("Replace version 2").check();
      await press(dialog, "Deploy");
      await expect(page.getByRole("region", { name: "Source" })).toContainText("echo mine");

      await page.getByRole("link", { name: "Versions" }).click();
      await expect(page.locator("#version-3")).toContainText("admin");
      await page.getByLabel("From", { exact: true }).fill("1");
      await press(page, "Compare");
      const difference = page.getByRole("region", { name: "From version 1 to 3" });
      await expect(difference.locator('[data-change="removed"]')).toContainText("exit 1");
      await page.getByRole("link", { name: "Version 2", exact: true }).click();
      await expect(page.getByRole("region", { name: "Source" })).toContainText("echo theirs");
    });

    test("a workflow is disabled with a reason, enabled, and deleted once idle", async ({
      page,
      open,
      reprise,
    }) => {
      await reprise.deploy(flow("flow", "until [ -e go ]; do sleep 0.05; done; exit 1"));
      await open("/manage/workflows/flow");
      const disable = await openDialog(page, "Disable", "Disable flow");
      await disable.getByLabel("Reason").fill("<b>audit</b> week");
      await press(disable, "Disable");
      await expect(page.locator("#disabled")).toContainText("<b>audit</b> week");
      await expect(reprise.start("flow")).rejects.toThrow(/409.*audit/);
      await press(page, "Enable");
      await expect(button(page, "Start")).toBeVisible();

      const id = await reprise.start("flow");
      const dialog = await openDialog(page, "Delete", "Delete flow?");
      await expect(dialog).toContainText(`${id} of flow is live`);
      await reprise.write("go");
      await expect.poll(async () => (await reprise.instance(id)).state).toBe("failed");
      if (!javaScriptEnabled) await page.reload();
      await expect(dialog).toContainText(`never be recovered: ${id}`);
      await press(dialog, "Delete workflow");
      await expect(page.locator("#deleted")).toContainText("admin deleted this workflow");
      await expect(page.getByRole("link", { name: "Version 1" })).toBeVisible();
      await expect(reprise.start("flow")).rejects.toThrow(/404/);
    });
  });
}

test("an uploaded file is deployed", async ({ page, open }) => {
  await open("/manage/workflows");
  const dialog = await openDialog(page, "Deploy", "Deploy a workflow");
  const upload = (buffer: Buffer): Promise<void> =>
    dialog.getByLabel("Or upload one").setInputFiles({ name: "flow.yaml", mimeType: "text/yaml", buffer });
  await upload(Buffer.from(flow("uploaded", "echo Zoë"), "latin1"));
  await expect(dialog).toContainText("Save it as UTF-8");
  await upload(Buffer.from(flow("uploaded", "echo Zoë")));
  await expect(editor(dialog)).toHaveValue(/Zoë/);
  await press(dialog, "Deploy");
  await expect(page.getByRole("region", { name: "Source" })).toContainText("echo Zoë");
});

test("search finds a workflow among hundreds", async ({ page, open, reprise }) => {
  const workflows = Array.from({ length: 250 }, (_, number) => ({ text: flow(`load-${1000 + number}`) }));
  await reprise.api("POST", "/deployments", { workflows });
  await open("/manage/workflows");
  const rows = page.locator("#workflows tbody tr");
  await expect(rows).toHaveCount(100);
  await page.getByRole("link", { name: "Next" }).click();
  await expect(rows.first()).toContainText("load-1100");
  await page.getByRole("searchbox").fill("LOAD-124");
  await press(page, "Search");
  await expect(rows).toHaveCount(10);
});

test("a Start form that is sent twice starts one instance", async ({ page, open, reprise }) => {
  await reprise.deploy(flow("flow"));
  await open("/manage/workflows/flow?start=flow");
  const form = { key: await page.locator('[name="key"]').inputValue() };
  await Promise.all([page.request.post(page.url(), { form }), page.request.post(page.url(), { form })]);
  await button(page.getByRole("dialog"), "Start").dblclick();
  await expect(page).toHaveURL(/\/monitor\/instances\//);
  expect((await reprise.api<{ items: unknown[] }>("GET", "/instances")).items).toHaveLength(1);
});
