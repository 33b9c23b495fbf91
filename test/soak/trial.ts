import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { keeperStatus, stopKeeper } from "../../src/client/keeper-control.js";
import { connect } from "../../src/index.js";
import { carryOut, draw, planOf } from "./workload.mjs";

const CALLERS = 4;
const LONGEST_DELAY_MS = 40;

const here = (name) => join(import.meta.dirname, name);

/** A load of keyed jobs on one state directory, the kills that it suffers, and every answer that a caller got. */
export class Trial {
  answers = [];
  kills = { callers: 0, keepers: 0 };

  constructor(root, seed) {
    this.seed = seed;
    this.dir = join(root, "witnesses");
    this.stateDir = join(root, "state");
    this.typedDir = join(root, "typed");
    this.deathMark = join(root, "died");
    for (const dir of [this.dir, this.typedDir]) mkdirSync(dir, { recursive: true });
  }

  connect() {
    return connect({ stateDir: this.stateDir, scope: "soak", root: this.dir });
  }

  /** The seed fixes the jobs, the victims and the delays. Callers work in pairs, so that each key is contested. */
  async killAtRandom(count, { keepers }) {
    const callers = Array.from({ length: CALLERS }, (_, index) => new Caller(this, `s${this.seed}-${index >> 1}`));
    try {
      for (let round = 0; round < count; round++) {
        const victim = callers[draw(keepers ? CALLERS * 2 : CALLERS, this.seed, round, "victim")];
        // A kill would hide a call that hangs, so whoever it touches must first show progress.
        await Promise.all((victim ? [victim] : callers).map((caller) => caller.progress()));
        const pid = victim ? undefined : await this.#keeperPid();
        await delay(draw(LONGEST_DELAY_MS, this.seed, round, "delay"));
        if (victim) await victim.killAndRestart();
        else process.kill(pid, "SIGKILL");
        this.kills[victim ? "callers" : "keepers"]++;
      }
    } finally {
      await Promise.all(callers.map((caller) => caller.finish()));
    }
  }

  /** Runs one job after another, and kills the keeper a step later each time, until one gets through. */
  async killAtEachStep(kind) {
    for (let step = 1; ; step++) {
      const keeper = [process.execPath, "--import", here("die-at-step.mjs"), here("../../dist/cli/keeper-main.js")];
      const args = [here("../../dist/holder/holder.cjs"), ...keeper, this.stateDir];
      const env = { ...process.env, DIE_AT_STEP: step, DEATH_MARK: this.deathMark };
      const holder = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
      const exited = once(holder, "exit");
      await once(holder.stdout, "readable");

      const hawser = await this.connect();
      const plan = planOf(`${kind.replace(" ", "-")}-${step}`, kind);
      await carryOut(hawser, plan, (answer) => this.answers.push(answer));
      // Unlike a poll, a repeat of the key waits for the end and leaves the event.
      await hawser.exec({ ...plan.params, background: false, waitMs: undefined, untilOutput: undefined });
      await hawser.close();
      // A keeper that dies as it stops has a successor.
      while (await stopKeeper(this.stateDir, true));
      await exited;
      if (!existsSync(this.deathMark)) return;
      rmSync(this.deathMark);
      this.kills.keepers++;
    }
  }

  async #keeperPid() {
    return (await keeperStatus(this.stateDir))?.pid ?? delay(5).then(() => this.#keeperPid());
  }
}

/** A host process. After a kill it starts again at the job that it had not finished. */
class Caller {
  #at = 0;

  constructor(trial, prefix) {
    this.trial = trial;
    this.prefix = prefix;
    this.#start();
  }

  progress() {
    return new Promise((resolve, reject) => {
      this.onAnswer = resolve;
      this.ended.then(() => reject(new Error("A caller gave up.")));
    });
  }

  async killAndRestart() {
    process.kill(-this.child.pid, "SIGKILL");
    await this.ended;
    this.#start();
  }

  async finish() {
    this.child.stdin.end();
    if ((await this.ended)[0] !== 0) throw new Error("A caller gave up.");
  }

  #start() {
    const { dir, stateDir, answers } = this.trial;
    this.child = spawn(process.execPath, [here("caller.mjs"), this.prefix, this.#at], {
      cwd: dir,
      env: { ...process.env, HAWSER_HOME: stateDir, HAWSER_SCOPE: "soak" },
      detached: true,
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.ended = once(this.child, "close");
    createInterface(this.child.stdout).on("line", (line) => {
      const entry = JSON.parse(line);
      if ("at" in entry) this.#at = entry.at;
      else answers.push(entry);
      this.onAnswer?.();
    });
  }
}
