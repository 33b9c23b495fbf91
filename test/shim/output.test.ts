import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { BudgetedOutput } from "../../src/shim/output.js";

const CUT = { bytes: 10_000 };

beforeEach(() => {
  vi.useFakeTimers();
  vi.spyOn(process, "uptime").mockImplementation(() => performance.now() / 1000);
});
afterEach(() => vi.useRealTimers());

function host() {
  const shown = { stdout: "", stderr: "" };
  const outlet = {
    write: (stream, bytes) => (shown[stream] += bytes.toString("latin1")),
    announcement: () => "[long]\n",
  };
  const output = new BudgetedOutput(CUT, outlet);
  const after = async (ms, text = "", stream = "stdout") => {
    await vi.advanceTimersByTimeAsync(ms);
    await vi.dynamicImportSettled();
    if (text) output.push(stream, Buffer.from(text, "latin1"));
  };
  const finish = () => output.finish(false, async (line, bytes) => ({ output: `digest from ${line} in ${bytes}\n` }));
  return { shown, after, finish };
}

const noise = (count, from = 0) => Array.from({ length: count }, (_, n) => `compiled module ${from + n}\n`).join("");

test("output that fits the budget arrives whole, however it is split and timed", async () => {
  const piece = fc.record({
    ms: fc.constantFrom(0, 10, 500, 40_000),
    stream: fc.constantFrom("stdout", "stderr"),
    text: fc
      .stringMatching(/^[a\n\r\xff]{1,9}$/)
      .chain((unit) => fc.integer({ min: 1, max: 130 }).map((n) => unit.repeat(n))),
  });
  const property = fc.asyncProperty(fc.array(piece, { maxLength: 8 }), async (pieces) => {
    const { shown, after, finish } = host();
    for (const { ms, text, stream } of pieces) await after(ms, text, stream);
    expect(await finish()).toBe(false);
    const of = (name) => pieces.map(({ stream, text }) => (stream === name ? text : "")).join("");
    expect(shown).toEqual({ stdout: of("stdout"), stderr: of("stderr") });
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("the line in which the first part ends is completed, and the digest starts after it", async () => {
  const { shown, after, finish } = host();
  await after(0, "one\ntw");
  await after(0, `o\n${noise(1000)}`);
  await finish();
  expect(shown.stdout).toBe("one\ntwo\ndigest from 3 in 9392\n");
});

test("a noisy build of ten minutes is never silent for long, and leaves the digest its room", async () => {
  const { shown, after, finish } = host();
  for (let minute = 0; minute < 10; minute++) {
    const before = shown.stdout.length;
    for (let step = 0; step < 200; step++) await after(300, noise(30, step));
    expect(shown.stdout.length).toBeGreaterThan(before);
  }
  const used = shown.stdout.length;
  await finish();
  expect(used + Number(/in (\d+)\n$/.exec(shown.stdout)[1])).toBeLessThan(CUT.bytes);
});

test("a server is still heard after hours, and a failure that repeats in its noise is told once", async () => {
  const { shown, after } = host();
  for (let round = 0; round < 20; round++) await after(1000, `${noise(600)}Error: no route /a\n${noise(600)}`);
  await after(1000);
  expect(shown.stdout.match(/no route/g)).toHaveLength(1);
  await after(3 * 3_600_000, "GET /health 200\n");
  await after(500);
  expect(shown.stdout).toMatch(/\nGET \/health 200\n$/);
});
