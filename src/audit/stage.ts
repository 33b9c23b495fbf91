import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Environment } from "../process/backend.js";
import { findProgram } from "../process/find-program.js";
import { HawserError } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";
import { shellQuote } from "../protocol/quote.js";
import { Ledger } from "./ledger.js";
import { cannotMask, filesToMask, maskCommand, SYSTEM_PATH } from "./mask.js";
import type { PreloadSettings } from "./preload/install.js";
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

/** A temporary directory with an audit's sentinels, preload and ledger, and the way to run a command among them. */
export class Stage {
  readonly directory: string;
  readonly ledger: Ledger;
  readonly masked: Map<string, string[]>;
  readonly #settings: StageSettings;
  readonly #mirror: string;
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
      for (const namespace of sandboxes ? Array(sandboxes).keys() : [undefined]) {
        this.#writeSentinels(namespace);
        this.#writePreload(namespace);
      }
      if (mask) this.#maskCommand = this.#prepareMask();
    } catch (error) {
      this.remove();
      throw error;
    }
  }

  /** The command's own program is the one under audit, so it is the real one even if its name is watched. */
  command([program = "", ...args]: readonly string[], env: Environment, cwd: string): string[] {
    const found = findProgram(program, env.PATH ?? SYSTEM_PATH, cwd);
    if (!found) return [...this.#maskCommand, program, ...args];
    const file = realpathSync(found);
    const start = this.masked.has(file) ? this.#unmaskedStart(file, found) : [found];
    return [...this.#maskCommand, ...start, ...args];
  }

  /** For the step at this place in the plan. */
  environment(env: Environment, step = 0): Environment {
    const { bin, preload } = this.#pathsFor(this.#settings.sandboxes ? step : undefined);
    return {
      ...env,
      PATH: [bin, env.PATH ?? SYSTEM_PATH].join(delimiter),
      NODE_OPTIONS: `--require=${preload} ${env.NODE_OPTIONS ?? ""}`.trim(),
      BUN_OPTIONS: `--preload=${preload} ${env.BUN_OPTIONS ?? ""}`.trim(),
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

  #pathsFor(namespace: number | undefined): { bin: string; preload: string } {
    const suffix = namespace === undefined ? "" : `-${namespace}`;
    return { bin: join(this.directory, `bin${suffix}`), preload: join(this.directory, `preload${suffix}.cjs`) };
  }

  #writeSentinels(namespace: number | undefined): void {
    const { bin } = this.#pathsFor(namespace);
    mkdirSync(bin);
    for (const name of this.#settings.watch.map(lastName)) {
      this.#writeSentinel(join(bin, name), { names: [name], namespace });
      // A lookup on PATH would pass over it without a word.
      if (findProgram(name, bin, bin)) continue;
      throw new HawserError("unsupported", `Programs cannot run from ${this.directory}. Set TMPDIR to another place.`);
    }
  }

  #writeSentinel(file: string, own: Pick<SentinelSettings, "names" | "namespace" | "covers">): void {
    const script = sentinelScript({
      ...own,
      bin: this.#pathsFor(own.namespace).bin,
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

  #writePreload(namespace: number | undefined): void {
    const watch = this.#settings.watch.map(lastName);
    const settings: PreloadSettings = { file: this.ledger.traceFile, watch, namespace, mirror: this.#mirror };
    const bundle = readFileSync(packageFile("dist/audit/preload.cjs"), "utf8");
    writeFileSync(this.#pathsFor(namespace).preload, `${bundle}\ninstall(${JSON.stringify(settings)});\n`);
  }

  #prepareMask(): string[] {
    const bwrap = findProgram("bwrap", this.#settings.path, this.#settings.cwd);
    if (!bwrap) throw cannotMask("that needs Linux, with bubblewrap's bwrap on PATH");
    mkdirSync(this.#mirror);
    const standIns = new Map<string, string>();
    for (const [file, names] of this.masked) {
      const standIn = join(this.directory, `stand-in-${standIns.size}`);
      this.#writeSentinel(standIn, { names, covers: file });
      standIns.set(file, standIn);
    }
    const command = maskCommand(bwrap, this.#mirror, standIns);
    const trial = spawnSync(bwrap, [...command.slice(1), this.#unmasked("/bin/sh"), "-c", ":"], { encoding: "utf8" });
    if (trial.status !== 0) throw cannotMask(trial.error?.message ?? trial.stderr.trim());
    return command;
  }
}
