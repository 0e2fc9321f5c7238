import { readFile } from "node:fs/promises";

import { expectAccessible } from "../support/accessibility.ts";
import { expect, openDialog, press, test } from "../support/fixtures.ts";
import { QUICK } from "../support/workflows.ts";

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("an export is downloaded, previewed and imported over a conflict", async ({
      page,
      open,
      reprise,
    }) => {
      const check = async (): Promise<void> => {
        if (javaScriptEnabled) await expectAccessible(page);
      };
      await reprise.deploy(QUICK);
      await reprise.api("PUT", "/connections/dwh", { url: "postgres://etl:MARKER@127.0.0.1:1/dwh" });
      await open("/manage/transfer");
      await check();
      const exporting = await openDialog(page, "Export", "Export");
      await expect(exporting).toContainText("The password of the connection dwh");
      await check();
      const download = page.waitForEvent("download");
      await exporting.getByRole("link", { name: "Download" }).click();
      const path = await (await download).path();
      const text = await readFile(path, "utf8");
      expect(text).not.toContain("MARKER");

      await reprise.api("PUT", "/connections/dwh", { url: "sqlite:other.db" });
      await open("/manage/transfer");
      const dialog = await openDialog(page, "Import", "Import");
      const area = dialog.getByLabel("The file's text");
      await area.fill("{}");
      await press(dialog, "Preview");
      await expect(area).toHaveAccessibleDescription(/it is no export/);
      if (javaScriptEnabled) await dialog.getByLabel("Export file").setInputFiles(path);
      else await area.fill(text);
      await expect(area).toHaveValue(text);
      await press(dialog, "Preview");
      await expect(dialog).toContainText("Preview: 1 in conflict, 1 unchanged.");
      await check();

      await dialog.getByLabel("Where this domain has another").selectOption("replace");
      await press(dialog, "Preview again");
      await expect(dialog).toContainText("Preview: 1 replaced, 1 unchanged.");
      expect(await reprise.api("GET", "/connections/dwh")).toMatchObject({ kind: "sqlite" });
      await press(dialog, "Import");
      await expect(dialog).toContainText("Imported: 1 replaced, 1 unchanged.");
      await press(dialog, "Close");
      await check();
      await page.getByRole("link", { name: "The password of the connection dwh" }).click();
      await expect(page.getByText("postgres://etl@127.0.0.1:1/dwh")).toBeVisible();
    });
  });
}
