import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Environment } from "../process/backend.js";
import { findProgram } from "../process/find-program.js";
import { HawserError } from "../protocol/errors.js";
import { shellQuote } from "../protocol/quote.js";
import { interpreterOf } from "./interpreter.js";
import { Ledger } from "./ledger.js";
import { cannotMask, filesToMask, maskCommand, SYSTEM_PATH } from "./mask.js";
import { type Preloads, writePreloads } from "./preload/write.js";
import { lastName } from "./programs.js";
import type { SentinelRecord } from "./records.js";
import { type SentinelSettings, sentinelScript } from "./sentinel.js";

export interface StageSettings {
  watch: readonly string[];
  mask: boolean;
  passThrough: boolean;
  /** Where the programs to mask are looked for. */
  path: string;
  cwd: string;
  /** How many sandboxes there will be. Each gets sentinels and a preload that put its number in their records. */
  sandboxes?: number;
}

/** What a step finds through its environment. */
interface Kit extends Preloads {
  /** The directory of the sentinels. */
  bin: string;
}

/** A temporary directory with an audit's sentinels, preload and ledger, and the way to run a command among them. */
export class Stage {
  readonly directory: string;
  readonly ledger: Ledger;
  readonly masked: Map<string, string[]>;
  readonly #settings: StageSettings;
  readonly #mirror: string;
  readonly #kits: Kit[];
  readonly #maskCommand: string[] = [];

  constructor(settings: StageSettings) {
    const { watch, mask, path, cwd, sandboxes } = settings;
    this.#settings = settings;
    this.masked = mask ? filesToMask(watch, path, cwd) : new Map();
    // The path goes into `#!` lines, PATH and BUN_OPTIONS, which have no quoting in common.
    const parent = [tmpdir(), "/tmp"].map((one) => realpathSync(one)).find((one) => /^[\w./-]+$/.test(one));
    this.directory = mkdtempSync(`${parent}/hawser-audit-`);
    this.#mirror = join(this.directory, "root");
    try {
      this.ledger = new Ledger(this.directory);
      // All are written now: later, a sandboxed step could have put a link in a file's place.
      this.#kits = sandboxes ? Array.from({ length: sandboxes }, (_, at) => this.#writeKit(at)) : [this.#writeKit()];
      if (mask) this.#maskCommand = this.#prepareMask();
    } catch (error) {
      this.remove();
      throw error;
    }
  }

  /** The command's own program is the one under audit, so it is the real one even if its name is watched. */
  command(argv: readonly string[], env: Environment, cwd: string): string[] {
    return [...this.#maskCommand, ...this.#real(argv, env.PATH ?? SYSTEM_PATH, cwd)];
  }

  /** For the step at this place in the plan. */
  environment(env: Environment, step = 0): Environment {
    const { bin, node, bun } = this.#kits[this.#settings.sandboxes ? step : 0] as Kit;
    return {
      ...env,
      PATH: [bin, env.PATH ?? SYSTEM_PATH].join(delimiter),
      NODE_OPTIONS: `--require=${node} ${env.NODE_OPTIONS ?? ""}`.trim(),
      BUN_OPTIONS: `--preload=${bun} ${env.BUN_OPTIONS ?? ""}`.trim(),
    };
  }

  /** The sentinels' records, without the process that set up the mask among their ancestors. */
  sentinelRecords(): SentinelRecord[] {
    const own = `${this.#maskCommand.join("\0")}\0`;
    return this.ledger.sentinelRecords().map((record) => ({
      ...record,
      ancestors: record.ancestors.filter(({ cmdline }) => !cmdline.startsWith(own)),
    }));
  }

  remove(): void {
    rmSync(this.directory, { recursive: true, force: true });
  }

  /** The interpreter in the `#!` line of the program under audit is part of that program. */
  #real([program = "", ...args]: readonly string[], path: string, cwd: string, isInterpreter = false): string[] {
    const found = findProgram(program, path, cwd);
    if (!found) return [program, ...args];
    const file = realpathSync(found);
    const interpreter = isInterpreter ? undefined : interpreterOf(file);
    if (interpreter && this.#settings.watch.map(lastName).includes(lastName(interpreter[0] ?? "")))
      return this.#real([...interpreter, this.#unmasked(found), ...args], path, cwd, true);
    return [...(this.masked.has(file) ? this.#unmaskedStart(file, found) : [found]), ...args];
  }

  #writeKit(namespace?: number): Kit {
    const directory = join(this.directory, String(namespace ?? ""));
    const bin = join(directory, "bin");
    const watch = this.#settings.watch.map(lastName);
    mkdirSync(bin, { recursive: true });
    for (const name of watch) {
      this.#writeSentinel(join(bin, name), { names: [name], namespace, bin });
      // A lookup on PATH would pass over it without a word.
      if (findProgram(name, bin, bin)) continue;
      throw new HawserError("unsupported", `Programs cannot run from ${this.directory}. Set TMPDIR to another place.`);
    }
    const mirror = this.#settings.mask ? this.#mirror : undefined;
    return { bin, ...writePreloads(directory, { watch, bin, file: this.ledger.traceFile, mirror, namespace }) };
  }

  #writeSentinel(file: string, own: Pick<SentinelSettings, "names" | "namespace" | "bin">): void {
    const script = sentinelScript({
      ...own,
      directory: this.directory,
      auditPid: own.namespace === undefined ? process.pid : 1,
      sh: this.#unmasked("/bin/sh"),
      cat: this.#unmasked(this.#tool("cat") ?? "/bin/cat"),
      passThrough: this.#settings.passThrough ? this.#runReal() : undefined,
    });
    writeFileSync(file, script, { mode: 0o755 });
  }

  /** Shell code to run `$hawser_real`, from the mirror if it is masked: its stand-in would record the launch again. */
  #runReal(): string {
    const fromMirror = [...this.masked.keys()].map((file) => {
      const start = this.#unmaskedStart(file, "\0").map((arg) => (arg === "\0" ? '"$hawser_real"' : shellQuote(arg)));
      return `[ "$hawser_real" -ef ${shellQuote(file)} ] && exec ${start.join(" ")} "$@"`;
    });
    return [...fromMirror, 'exec "$hawser_real" "$@"'].join("\n");
  }

  /** Python finds its virtual environment by the path that it was run as, which only bash can pass on. */
  #unmaskedStart(file: string, runAs: string): string[] {
    const bash = this.#tool("bash");
    return [...(bash ? [this.#unmasked(bash), "-p", "-c", 'exec -a "$0" "$@"', runAs] : []), this.#unmasked(file)];
  }

  #unmasked(program: string): string {
    const file = realpathSync(program);
    return this.masked.has(file) ? join(this.#mirror, file) : program;
  }

  #tool(name: string): string | undefined {
    return findProgram(name, [SYSTEM_PATH, this.#settings.path].join(delimiter), this.#settings.cwd);
  }

  #prepareMask(): string[] {
    const bwrap = findProgram("bwrap", this.#settings.path, this.#settings.cwd);
    if (!bwrap) throw cannotMask("that needs Linux, with bubblewrap's bwrap on PATH");
    mkdirSync(this.#mirror);
    const standIns = new Map<string, string>();
    for (const [file, names] of this.masked) {
      const standIn = join(this.directory, `stand-in-${standIns.size}`);
      this.#writeSentinel(standIn, { names });
      standIns.set(file, standIn);
    }
    const command = maskCommand(bwrap, this.#mirror, standIns);
    const trial = spawnSync(bwrap, [...command.slice(1), this.#unmasked("/bin/sh"), "-c", ":"], { encoding: "utf8" });
    if (trial.status !== 0) throw cannotMask(trial.error?.message ?? trial.stderr.trim());
    return command;
  }
}
