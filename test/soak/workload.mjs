// The keyed jobs of the fault test, and what a careful caller does with each. Plain JavaScript, so that callers start fast.
import { createHash, randomUUID } from "node:crypto";

export const KINDS = ["foreground", "handed back", "background", "uncollected", "terminal", "typed", "killed"];

/** Matches any telling part of the secret that each job prints, or of a password that is typed. */
export const SECRET_PARTS = /7c1e9f|0b2d4a|tulip/;

const SECRET = "7c1e9f55d03ab8e60b2d4a";
const CALL_MS = 60_000;

/** The same number below `bound` for the same labels. */
export function draw(bound, ...labels) {
  return createHash("sha256").update(labels.join()).digest().readUInt32BE() % bound;
}

/** A key decides its whole job. The job appends to a file of that name, which is the witness. */
export function planOf(key, kind = KINDS[draw(KINDS.length, key, "kind")]) {
  const exitCode = draw(4, key, "code");
  const lines = Array.from({ length: 1 + draw(300, key, "lines") }, (_, index) => `${index + 1}\n`);
  const pause = `sleep 0.0${draw(9, key, "pause")}`;
  const typed = kind === "typed";
  // Each line that is typed goes to a second witness.
  const ask = `stty -echo; printf 'Password: '; read -r line; echo "$line"
    until echo "$line" >> ../typed/${key}; ! read -r -t 0.05 line; do :; done`;
  const steps = [
    `echo ran >> ${key}; seq ${lines.length}`,
    kind === "killed" && "setsid sleep 600 & sleep 600",
    typed && ask,
    `printf %s "\${API_TOKEN:0:9}"; ${pause}; echo "\${API_TOKEN:9}"`,
    `echo end of ${key}; exit ${exitCode}`,
  ];
  const params = {
    key,
    command: steps.filter(Boolean).join("\n"),
    env: { API_TOKEN: SECRET },
    background: ["background", "uncollected", "killed"].includes(kind),
    pty: typed || kind === "terminal",
    waitMs: kind === "handed back" ? 1 : undefined,
    untilOutput: typed ? "Password: " : undefined,
  };
  const output = `${lines.join("")}${typed ? "Password: [REDACTED:password]\n" : ""}[REDACTED:env]\nend of ${key}\n`;
  return { key, kind, params, exitCode, output };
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
  if (kind === "typed") {
    const type = (context) => job.submit({ data: `tulip-${randomUUID()}`, waitMs: 0 }, context);
    // The other caller of the pair may have been first.
    await call(type).catch((error) => ["job_ended", "stdin_closed"].includes(error.code) || Promise.reject(error));
  }
  if (kind === "killed") await call((context) => job.kill({ waitMs: CALL_MS }, context));
  while ((await call((context) => job.poll({ waitMs: CALL_MS }, context))).status === "running");
}
