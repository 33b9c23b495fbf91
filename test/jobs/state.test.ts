import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { fromRecord, step, toRecord } from "../../src/jobs/state.js";
import { connected } from "../support/hawser.js";
import { start } from "../support/jobs.js";
import { SEEDED } from "../support/output.js";

const RECORD = { jobId: "j", scope: "s", command: "c", positions: {}, state: { status: "starting" } };
const ORDER = ["queued", "starting", "running", "finalizing", "ended", "released", "removed"];

const outcome = fc.nat(3).map((exitCode) => ({ status: "completed", exitReason: "exit", exitCode, endedAt: 1 }));
const change = fc.oneof(
  fc.record({
    type: fc.constantFrom("queued", "placed", "started", "exited", "removed", "claimed", "handed-back", "refused"),
  }),
  fc.record({ type: fc.constant("ended"), outcome, logBytes: fc.option(fc.nat(9), { nil: undefined }) }),
  fc.record({ type: fc.constant("emptied"), logBytes: fc.nat(9) }),
  fc.record({ type: fc.constant("answer-lost"), callerGone: fc.boolean() }),
  fc.record({ type: fc.constant("read"), reader: fc.constant("r"), position: fc.nat(9) }),
);

test("in any order of changes a job only moves forward, ends once, and is released and announced at most once", () => {
  const holds = (changes) => {
    let state = fromRecord(RECORD);
    const all = [];
    for (const next of changes) {
      const before = structuredClone(state);
      const { state: after, effects } = step(state, next);
      expect(state).toEqual(before);
      if (before.phase.name !== "starting") {
        expect(ORDER.indexOf(after.phase.name)).toBeGreaterThanOrEqual(ORDER.indexOf(before.phase.name));
      }
      if (before.phase.outcome) expect(after.phase.outcome).toEqual(before.phase.outcome);
      expect(effects.includes("save-with-ending")).toBe(
        !before.phase.outcome && next.type === "ended" && before.ownership === "handed-back",
      );
      expect(toRecord(fromRecord(toRecord(after)))).toEqual(toRecord(after));
      all.push(...effects);
      state = after;
    }
    const count = (effect) => all.filter((it) => it === effect).length;
    expect([count("mirror"), count("release")]).toEqual([
      Number("outcome" in state.phase),
      Number("storedBytes" in state.phase),
    ]);
  };
  fc.assert(fc.property(fc.array(change, { maxLength: 30, size: "max" }), holds), SEEDED);
});

test("the trace lists each transition of a job, and nothing of its command", async () => {
  const { hawser, stateDir } = await connected();
  const job = await start(hawser, "sleep 600 # private");
  await job.kill();
  await stopKeeper(stateDir, false);
  const trace = readFileSync(join(stateDir, "trace.log"), "utf8");
  expect(trace.match(RegExp(`(?<=${job.jobId} ).*`, "g"))).toEqual([
    "recorded -> starting handed-back",
    "started -> running handed-back",
    "exited -> finalizing handed-back",
    "ended -> released handed-back failed manual-cancel 143",
  ]);
  expect(trace).not.toContain("private");
});
