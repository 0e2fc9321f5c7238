import { defineConfig } from "@playwright/test";

import { findProgram } from "./support/programs.ts";

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  forbidOnly: true,
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: findProgram("chromium", "chromium-browser", "google-chrome"),
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
});
