// The keeper's entry point: keeper.cjs STATE_DIR [--ephemeral | --held | --trial]. It reports on stdout, once, how its start went.

import { writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { Home } from "../keeper/home.js";
import { TRIAL_FLAG } from "../keeper/installation.js";
import { Keeper } from "../keeper/keeper.js";
import { returnMemoryWhenIdle } from "../keeper/memory.js";
import { HANDOVER_FORMAT } from "../keeper/survival.js";
import { becomeDaemon } from "../process/daemon.js";
import { HELD_FLAG } from "../process/holder-protocol.js";
import { loadBackend } from "../process/load.js";
import { toHawserError } from "../protocol/errors.js";
import { KEEPER_TITLE } from "../protocol/pid-file.js";
import type { StartReport } from "../protocol/session.js";
import { createRedactor } from "../secrets/redactor.js";

const [stateDir = "", mode] = process.argv.slice(2);

async function start(): Promise<StartReport> {
  process.umask(0o077);
  const backend = await loadBackend();
  if (mode === TRIAL_FLAG) return { started: false, handoverFormat: HANDOVER_FORMAT };
  becomeDaemon(`${KEEPER_TITLE} ${stateDir}`);
  const holder = mode === HELD_FLAG ? backend.joinHolder?.() : undefined;
  const home = Home.claim(stateDir, mode === "--ephemeral", holder);
  if (!home) return { started: false };

  backend.adoptOrphans();
  returnMemoryWhenIdle(backend);
  const keeper = new Keeper(home, backend, holder, async () =>
    (await import("../warm/keeper-extension.js")).createWarmExtension(home.stateDir),
  );

  // A fault in one call must not cost every other job its owner.
  process.on("uncaughtException", (error) => noteFault(createRedactor({}).text(String(error?.stack ?? error))));
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => keeper.leave("its keeper was stopped"));
  home.onLost(() => keeper.leave("its state directory was deleted"));
  // The host holds the other end, which closes however the host ends.
  if (home.ephemeral) process.stdin.on("close", () => keeper.leave("its host ended")).resume();
  await home.listen((socket) => keeper.accept(socket));
  holder?.dropInherited();
  return { started: true };
}

function noteFault(text: string): void {
  try {
    writeFileSync(join(stateDir, "last-fault.log"), `${new Date().toISOString()} ${text}\n`);
  } catch {
    // There is nowhere left to say it.
  }
}

function failed(error: unknown): StartReport {
  const { code, message } = toHawserError(error);
  return { started: false, error: { code, message } };
}

function tellStarter(report: StartReport): void {
  try {
    writeSync(1, `${JSON.stringify(report)}\n`);
  } catch {
    // Whoever started this keeper is gone. Others may want it.
  }
  if (!report.started) process.exit(report.error ? 1 : 0);
}

void start().catch(failed).then(tellStarter);
