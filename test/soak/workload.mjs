// The keyed jobs of the fault test, and what a careful caller does with each. Plain JavaScript, so that callers start fast.
import { createHash } from "node:crypto";

export const KINDS = ["foreground", "handed back", "background", "uncollected", "terminal", "killed"];

const CALL_MS = 60_000;

/** The same number below `bound` for the same labels. */
export function draw(bound, ...labels) {
  return createHash("sha256").update(labels.join()).digest().readUInt32BE() % bound;
}

/** A key decides its whole job. The job appends to a file of that name, which is the witness. */
export function planOf(key, kind = KINDS[draw(KINDS.length, key, "kind")]) {
  const exitCode = draw(4, key, "code");
  const lines = Array.from({ length: 1 + draw(300, key, "lines") }, (_, index) => `${index + 1}\n`);
  const rest = kind === "killed" ? "setsid sleep 600 & sleep 600" : `sleep 0.0${draw(4, key, "pause")}`;
  const params = {
    key,
    command: `echo ran >> ${key}; seq ${lines.length}; ${rest}; echo end of ${key}; exit ${exitCode}`,
    background: ["background", "uncollected", "killed"].includes(kind),
    pty: kind === "terminal",
    waitMs: kind === "handed back" ? 1 : undefined,
  };
  return { key, kind, params, exitCode, output: `${lines.join("")}end of ${key}\n` };
}

/** Carries a job through, repeating each call that a keeper's death cuts short, and tells `report` every answer. */
export async function carryOut(hawser, { key, kind, params }, report) {
  const call = async (action) => {
    for (;;) {
      try {
        const { jobId, status, exitReason, exitCode } = await action({ signal: AbortSignal.timeout(CALL_MS) });
        report({ key, kind, jobId, status, exitReason, exitCode });
        return { jobId, status };
      } catch (error) {
        if (error.code === "cancelled") throw new Error(`A call for ${key} hung.`);
        if (!/ended during the call/.test(error.message)) throw error;
      }
    }
  };
  const job = hawser.job((await call((context) => hawser.exec(params, context))).jobId);
  if (kind === "uncollected") return;
  if (kind === "killed") await call((context) => job.kill({ waitMs: CALL_MS }, context));
  while ((await call((context) => job.poll({ waitMs: CALL_MS }, context))).status === "running");
}
