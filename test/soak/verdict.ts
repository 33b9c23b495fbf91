import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { hasEnded } from "../../src/protocol/text.js";
import { planOf } from "./workload.mjs";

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
    const witness = join(trial.dir, key);
    statuses[record.status] = (statuses[record.status] ?? 0) + 1;
    const found = faultsOf(planOf(key, answers[0].kind), record, {
      answers,
      runs: existsSync(witness) ? readFileSync(witness, "utf8").split("\n").length - 1 : 0,
      output: (await job.log({ offset: 1, limit: 1000 })).output,
      events: events.filter(({ jobId }) => jobId === record.jobId),
      keeperDied: trial.kills.keepers > 0,
    });
    faults.push(...found.map((fault) => `${key} (${answers[0].kind}, ${record.jobId}) ${fault}`));
  }
  await hawser.close();
  return { kills: trial.kills, jobs: answersByKey.size, statuses, events: events.length, faults };
}

function faultsOf(plan, record, { answers, runs, output, events, keeperDied }) {
  const outcomeOf = ({ status, exitReason, exitCode }) => `${status} ${exitReason} ${exitCode}`;
  const outcome = outcomeOf(record);
  const planned = plan.kind === "killed" ? "failed manual-cancel 143" : `completed exit ${plan.exitCode}`;
  const completed = record.status === "completed";
  return [
    runs > 1 && `ran ${runs} times`,
    completed && runs === 0 && "completed without running",
    (record.key !== plan.key || answers.some(({ jobId }) => jobId !== record.jobId)) && "names several jobs",
    outcome !== planned && !(keeperDied && record.status === "unknown") && `is ${outcome}, not ${planned}`,
    [...answers, ...events].some((told) => hasEnded(told) && outcomeOf(told) !== outcome) && "changed its outcome",
    (completed ? output !== plan.output : !plan.output.startsWith(output)) && "has the wrong output",
    events.length !== Number(plan.kind === "uncollected") && `has ${events.length} events`,
  ].filter(Boolean);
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
