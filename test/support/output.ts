import { join } from "node:path";
import fc from "fast-check";
import { onTestFinished } from "vitest";
import { JobLog } from "../../src/log/job-log.js";
import { createRedactor } from "../../src/secrets/redactor.js";
import { scratch } from "./scratch.js";

export const BUDGET = 16384;
export const SECRET = "fake-7c1e90-0b2d";
export const SEEDED = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) };

export function newLog({ limitBytes = 2 ** 28, redact = undefined, dir = scratch() } = {}) {
  const path = join(dir, "job");
  const log = JobLog.create(path, { redactor: createRedactor({ redact, env: { DEMO_TOKEN: SECRET } }), limitBytes });
  onTestFinished(() => log.close());
  const write = (...chunks) => {
    for (const chunk of chunks) log.append(Buffer.from(chunk));
  };
  return { log, path, dir, write };
}

/** A function that polls as one reader. */
export function reader(log) {
  let position = 0;
  return () => {
    const next = log.since(position, BUDGET);
    position = next.position;
    return next.output;
  };
}

export const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 200 })), {
  minLength: 1,
});

export function split(text, sizes) {
  const bytes = Buffer.from(text);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}

export function numbered(first, last) {
  return Array.from({ length: last - first + 1 }, (_, i) => `line ${first + i}\n`).join("");
}
