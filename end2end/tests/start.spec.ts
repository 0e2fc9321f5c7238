import { expect, instanceState, openDialog, press, test } from "../support/fixtures.ts";

const GREETS = `
workflow: greet
parameters:
  region: north
  customer: null
tasks:
  - name: say
    command: echo "to $PARAM_CUSTOMER in $PARAM_REGION" # </pre><img src=x>
`;
const MARKUP = `"><img src=x onerror=alert(1)> & </pre>`;

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("Start asks for what is required, and what is typed stays text", async ({ page, open, reprise }) => {
      await reprise.deploy(GREETS);
      await open("/manage/workflows/greet");
      await expect(page.getByRole("region", { name: "Source" })).toContainText("# </pre><img src=x>");
      const dialog = await openDialog(page, "Start", "Start greet");
      await expect(dialog.getByLabel("region")).toHaveValue("north");
      await dialog.getByLabel("region").fill(MARKUP);
      await dialog.getByLabel("Business date").fill("2026-03-31");
      await press(dialog, "Start");
      await expect(dialog.getByLabel("customer")).toHaveAccessibleDescription(/no default/);
      await expect(dialog.getByLabel("region")).toHaveValue(MARKUP);

      await dialog.getByLabel("customer").fill("Zoë");
      await page.keyboard.press("Enter");
      await expect(page).toHaveURL(/\/monitor\/instances\//);
      const id = page.url().split("/").at(-1) ?? "";
      await expect
        .poll(() => reprise.instance(id))
        .toMatchObject({
          state: "completed",
          date: "2026-03-31",
          params: { region: MARKUP, customer: "Zoë" },
        });

      await press(page, "Log of say #1");
      await expect(instanceState(page)).toHaveText("Completed");
      await expect(page.locator("#attempts pre")).toContainText(`to Zoë in ${MARKUP}`);
      await expect(page.locator("img")).toHaveCount(0);
    });
  });
}
