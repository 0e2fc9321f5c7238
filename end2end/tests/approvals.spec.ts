import {
  attempts,
  button,
  expect,
  instanceState,
  openDialog,
  press,
  summary,
  test,
} from "../support/fixtures.ts";

function asks(approvers = "admin"): string {
  return `
workflow: payroll
tasks:
  - name: sign-off
    human: { message: "Pay <b>42</b>?", approvers: ${approvers} }
    timeout: 1h
  - name: pay
    command: "true"
`;
}

test("a rejection fails the instance, and the approval after a recovery completes it", async ({
  page,
  reprise,
  open,
}) => {
  const id = await reprise.runUntil("waiting", asks());
  await open(`/monitor/instances/${id}`);
  await expect(summary(page)).toContainText("waiting for approval by admin, until");
  await expect(page.getByRole("region", { name: "Approval needed" })).toContainText("Pay <b>42</b>?");

  const rejection = await openDialog(page, "Reject sign-off", "Reject sign-off of payroll?");
  await rejection.getByLabel("Note").fill("x".repeat(2001));
  await press(rejection, "Reject");
  await expect(rejection).toContainText("Give up to 2,000 characters");
  await rejection.getByLabel("Note").fill("Too much");
  await press(rejection, "Reject");
  await expect(instanceState(page)).toHaveText("Failed");
  await expect(attempts(page, "sign-off")).toContainText(/Rejected by admin at .*: Too much/);

  await reprise.api("POST", `/instances/${id}/recover`, {});
  await press(await openDialog(page, "Approve sign-off", "Approve sign-off of payroll?"), "Approve");
  await expect(instanceState(page)).toHaveText("Completed");
});

test("a dialog that was opened for an earlier question decides nothing", async ({ page, reprise, open }) => {
  const id = await reprise.runUntil("waiting", asks());
  await open(`/monitor/instances/${id}`);
  const dialog = await openDialog(page, "Approve sign-off", "Approve sign-off of payroll?");
  await reprise.api("POST", `/instances/${id}/cancel`, {});
  await reprise.api("POST", `/instances/${id}/recover`, {});
  await expect(attempts(page, "sign-off")).toHaveCount(2);
  await press(dialog, "Approve");
  await expect(dialog).toContainText("has asked again since");
  expect((await reprise.instance(id)).state).toBe("waiting");
});

test("a parent and its child link to each other", async ({ page, reprise, open }) => {
  await reprise.deploy(asks("ana"));
  const id = await reprise.runUntil(
    "waiting",
    "workflow: month\ntasks: [{ name: salaries, workflow: payroll }]",
  );
  await open(`/monitor/instances/${id}`);
  await summary(page).getByRole("link", { name: "payroll" }).click();
  await expect(page.getByRole("region", { name: "Approval needed" })).toContainText("Only ana may decide");
  await expect(button(page, "Approve sign-off")).toHaveCount(0);
  await summary(page)
    .getByRole("link", { name: `month ${id}` })
    .click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("month");
});

test.describe("on a phone, with no script", () => {
  test.use({ javaScriptEnabled: false, viewport: { width: 390, height: 800 } });

  test("the navigator counts the approvals, and their list decides them", async ({ page, reprise, open }) => {
    const id = await reprise.runUntil("waiting", asks());
    await open("/monitor");
    const navigator = page.getByRole("navigation", { name: "Navigator" });
    await navigator.getByRole("link", { name: /^Approvals\s*1$/ }).click();
    await press(await openDialog(page, "Approve sign-off", "Approve sign-off of payroll?"), "Approve");
    await expect(page.getByRole("heading", { name: "Nothing is waiting for an approval" })).toBeVisible();
    await expect(navigator.getByRole("link", { name: "Approvals", exact: true })).toBeVisible();
    await expect.poll(async () => (await reprise.instance(id)).state).toBe("completed");
  });
});
