import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { captureTools } from "../../src/tools/capture-tools.js";
import { scratch } from "../support/scratch.js";

function tools(options = {}) {
  const root = scratch({ "s.yaml": "command: echo one" });
  const [capture, compare] = captureTools({ stateDir: join(scratch(), "state"), root, ...options });
  return { root, capture, compare };
}

test("the tools answer with a bounded summary and a path", async () => {
  const { capture, compare } = tools({ maxOutputBytes: 256 });
  const a = await capture.call({ path: "s.yaml" });
  const b = await capture.call({ scenario: { command: "yes two | head -5000" }, path: null });
  expect(a.text).toMatch(/^one\n\nexit code 0 .*\nSaved as \/.*\.json$/);
  const compared = await compare.call({ a: a.details.path, b: b.details.path });
  expect(compared.details).toMatchObject({ verdict: "changed", firstDivergence: { a: "one", b: "two" } });
  expect(readFileSync(compared.details.path, "utf8")).toContain("<!doctype html>");
  for (const result of [b, compared]) expect(JSON.stringify(result).length).toBeLessThan(1500);
});

test("the host's policy applies to the capture tool", async () => {
  const { root, capture } = tools({ policy: { security: "allowlist", allow: ["pwd"] } });
  expect(await capture.call({ scenario: { command: "pwd && touch mark" } })).toMatchObject({
    isError: true,
    details: { error: { code: "denied" } },
  });
  expect(existsSync(join(root, "mark"))).toBe(false);
});

test("a timeout that the host would not wait for is cut, and the answer says so", async () => {
  const { text } = await tools({ maxWaitMs: 5100 }).capture.call({ scenario: { command: "sleep 20", timeoutSec: 0 } });
  expect(text).toMatch(/timed out.*\ntimeoutSec was cut to 0.1/);
});

test("a failed capture is an error that says where its partial capture is", async () => {
  const { text, isError } = await tools().capture.call({
    scenario: { command: "echo a", terminal: false, steps: [{ waitFor: "b" }] },
  });
  expect([isError, text]).toEqual([true, expect.stringContaining("The output was:\n| a\n")]);
  expect(JSON.parse(readFileSync(text.split(" ").at(-1), "utf8")).partialObservation.transcript.value).toBe("a\n");
});
