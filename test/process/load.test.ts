import { afterEach, expect, test, vi } from "vitest";
import { loadBackend } from "../../src/process/load.js";

afterEach(() => vi.unstubAllEnvs());

test("loads the best back end unless one is named", async () => {
  vi.stubEnv("HAWSER_BACKEND", "");
  expect((await loadBackend()).name).toBe(process.platform === "linux" ? "linux" : "portable");
  vi.stubEnv("HAWSER_BACKEND", "portable");
  expect((await loadBackend()).name).toBe("portable");
});

test("refuses an unknown name and gives the right ones", async () => {
  await expect(loadBackend("fast")).rejects.toMatchObject({
    code: "invalid_settings",
    message: 'Unknown back end "fast". Set HAWSER_BACKEND to linux or portable.',
  });
});
