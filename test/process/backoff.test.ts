import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { backoff } from "../../src/process/backoff.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test("probes at once, then at a steady pace, until stopped", () => {
  const times = [];
  const probing = backoff(() => times.push(performance.now()));
  expect(times).toEqual([]);
  vi.advanceTimersByTime(1000);
  probing.stop();
  probing.reset();
  vi.advanceTimersByTime(1000);
  expect(times[0]).toBe(0);
  expect(times.at(-1) - times.at(-2)).toBe(16);
  expect(times.at(-1)).toBeLessThanOrEqual(1000);
});

test("probes at once after a reset", () => {
  const probe = vi.fn();
  const probing = backoff(probe);
  vi.advanceTimersByTime(1000);
  probe.mockClear();
  probing.reset();
  vi.advanceTimersByTime(0);
  expect(probe).toHaveBeenCalled();
});

test("does not probe for each chunk of a flood", () => {
  const probe = vi.fn();
  const probing = backoff(probe);
  for (let chunk = 0; chunk < 10_000; chunk++) {
    probing.reset();
    vi.advanceTimersByTime(0.1);
  }
  expect(probe.mock.calls.length).toBeLessThan(400);
});

test("can be stopped by its own probe", () => {
  const probe = vi.fn(() => probing.stop());
  const probing = backoff(probe);
  vi.advanceTimersByTime(1000);
  expect(probe).toHaveBeenCalledOnce();
});
