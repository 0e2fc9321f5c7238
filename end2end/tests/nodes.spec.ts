import { expectAccessible } from "../support/accessibility.ts";
import { expect, openDialog, press, summary, test } from "../support/fixtures.ts";

const COMMAND = "workflow: flow\ntasks: [{ name: work, command: 'true' }]\n";

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with the wasm" : "without the wasm", () => {
    test.use({ javaScriptEnabled });

    test("a drained node starts no task until it is resumed", async ({ page, open, reprise }) => {
      await open("/manage/services");
      const dialog = await openDialog(page, "Drain node-a", "Drain node-a?");
      await expect(dialog).toContainText("No other node is up");
      if (javaScriptEnabled) await expectAccessible(page);
      await press(dialog, "Drain");
      await expect(page.locator("#node-node-a")).toContainText("Drained");
      if (javaScriptEnabled) await expectAccessible(page);

      const id = await reprise.runUntil("waiting", COMMAND);
      await open(`/monitor/instances/${id}`);
      await expect(summary(page)).toContainText("waiting for a node");
      await open("/manage/services");
      await press(page, "Resume node-a");
      await expect(page.locator("#node-node-a")).toContainText("Up");
      await expect.poll(async () => (await reprise.instance(id)).state).toBe("completed");
    });
  });
}
