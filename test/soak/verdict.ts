import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { hasEnded } from "../../src/protocol/text.js";
import { everythingStored } from "../support/stored.js";
import { planOf, SECRET_PARTS } from "./workload.mjs";

const SETTLE_MS = 20_000;

/** Holds a finished trial's store against its witnesses and against all that its callers were told. */
export async function verdictOn(trial) {
  const faults = [];
  const statuses = {};
  const hawser = await trial.connect();
  const deadline = Date.now() + SETTLE_MS;
  const running = async () => (await hawser.list()).jobs.filter((job) => !hasEnded(job) || job.leftovers);
  while ((await running()).length + processesIn(trial.dir).length > 0 && Date.now() < deadline) await delay(20);
  for (const { jobId } of await running()) faults.push(`${jobId} still runs`);
  for (const pid of processesIn(trial.dir)) faults.push(`process ${pid} is left`);
  // A new keeper knows only what is on disk.
  await stopKeeper(trial.stateDir, true);

  if (SECRET_PARTS.test(everythingStored(trial.stateDir))) faults.push("a secret is stored");

  let gaps = 0;
  const answersByKey = new Map(readdirSync(trial.dir).map((key) => [key, []]));
  for (const answer of trial.answers) answersByKey.set(answer.key, [...(answersByKey.get(answer.key) ?? []), answer]);
  const events = await hawser.events.peek();
  for (const [key, answers] of answersByKey) {
    if (answers.length === 0) {
      faults.push(`${key} ran without a record`);
      continue;
    }
    const job = hawser.job(answers[0].jobId);
    const record = await job.record();
    const { output, note = "" } = await job.log({ offset: 1, limit: 1000 });
    const hasGap = note.includes("there may be a gap");
    gaps += Number(hasGap);
    statuses[record.status] = (statuses[record.status] ?? 0) + 1;
    const found = faultsOf(planOf(key, answers[0].kind), record, {
      answers,
      runs: linesIn(join(trial.dir, key)).length,
      typed: linesIn(join(trial.typedDir, key)),
      output,
      hasGap,
      events: events.filter(({ jobId }) => jobId === record.jobId),
      keeperDied: trial.kills.keepers > 0,
    });
    faults.push(...found.map((fault) => `${key} (${answers[0].kind}, ${record.jobId}) ${fault}`));
  }
  await hawser.close();
  return { kills: trial.kills, jobs: answersByKey.size, statuses, gaps, events: events.length, faults };
}

function faultsOf(plan, record, { answers, runs, typed, output, hasGap, events, keeperDied }) {
  const outcomeOf = ({ status, exitReason, exitCode }) => `${status} ${exitReason} ${exitCode}`;
  const outcome = outcomeOf(record);
  const planned = plan.kind === "killed" ? "failed manual-cancel 143" : `completed exit ${plan.exitCode}`;
  const completed = record.status === "completed";
  const mayBeUnknown = keeperDied && answers.every(({ status }) => status !== "running");
  const isWhole = completed ? output === plan.output : plan.output.startsWith(output);
  return [
    new Set(typed).size < typed.length && "had one input twice",
    runs > 1 && `ran ${runs} times`,
    completed && runs === 0 && "completed without running",
    (record.key !== plan.key || answers.some(({ jobId }) => jobId !== record.jobId)) && "names several jobs",
    outcome !== planned && !(mayBeUnknown && record.status === "unknown") && `is ${outcome}, not ${planned}`,
    [...answers, ...events].some((told) => hasEnded(told) && outcomeOf(told) !== outcome) && "changed its outcome",
    !isWhole && !(keeperDied && hasGap) && `has the wrong output, which ends ${JSON.stringify(output.slice(-80))}`,
    events.length !== Number(plan.kind === "uncollected") && `has ${events.length} events`,
  ].filter(Boolean);
}

function linesIn(path) {
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
}

function processesIn(dir) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === dir;
    } catch {
      return false;
    }
  });
}
