import { basename } from "node:path";
import { Allowlist } from "./allowlist.js";
import { type Dialect, readScript } from "./bash/script.js";
import { literal, type Word } from "./bash/words.js";
import { checkBuiltin } from "./builtins.js";
import type { Launch } from "./launch.js";
import { Miss } from "./miss.js";
import { checkSideEffects } from "./side-effects.js";
import { checkVariable } from "./variables.js";
import { WRAPPERS, type Wrapped } from "./wrappers.js";

const MAX_WRAPPERS = 16;
const CHANGES_DIRECTORY = new Set(["cd", "pushd", "popd"]);

/** Says which part of a launch the allowlist does not cover, if any. */
export function findMiss(launch: Launch, allow: readonly string[]): string | undefined {
  try {
    new Inspection(launch, allow).run();
    return undefined;
  } catch (error) {
    if (error instanceof Miss) return error.message;
    throw error;
  }
}

class Inspection {
  readonly #allowlist: Allowlist;
  #changesDirectory = false;
  #relativeProgram: string | undefined;
  readonly #launch: Launch;

  constructor(launch: Launch, allow: readonly string[]) {
    this.#launch = launch;
    const { cwd, project, env } = launch;
    this.#allowlist = new Allowlist(allow, { cwd, project, path: env.PATH ?? "/usr/bin:/bin", home: env.HOME });
  }

  run(): void {
    const { command, argv, explicitEnv } = this.#launch;
    for (const name of Object.keys(explicitEnv)) {
      // A named shell carries these after any `cd`, and bash checks them as it starts.
      if (name !== "PWD" && name !== "OLDPWD") checkVariable(name);
    }
    if (command === undefined) this.#command(argv.map(literal), argv.join(" "), 0);
    else this.#script(command, basename(argv[0] ?? "") === "sh" ? "sh" : "bash", 0);

    // In a loop, a `cd` also comes before the commands above it, so the order of the two says nothing.
    if (this.#changesDirectory && this.#relativeProgram !== undefined) {
      throw new Miss(this.#relativeProgram, "depends on a directory that the command changes; use `workdir`");
    }
  }

  #script(source: string, dialect: Dialect, depth: number): void {
    readScript(source, dialect, {
      home: this.#launch.env.HOME,
      command: (words, text) => this.#command(words, text, depth),
      assignment: checkVariable,
    });
  }

  #command([first, ...args]: Word[], text: string, depth: number): void {
    const name = first?.value;
    if (name === undefined) throw new Miss(text, "has a computed command name");
    if (depth > MAX_WRAPPERS) throw new Miss(text, `is wrapped more than ${MAX_WRAPPERS} times`);
    if (this.#launch.shellFunctions?.includes(name)) throw new Miss(name, "is a function of the named shell");
    checkBuiltin(name, args, text);
    if (CHANGES_DIRECTORY.has(name)) this.#changesDirectory = true;
    if (this.#allowlist.dependsOnDirectory(name) && !CHANGES_DIRECTORY.has(name)) this.#relativeProgram ??= name;

    const program = basename(name);
    const covered = this.#allowlist.coverage(name, args);
    const wrapper = WRAPPERS.get(program);
    const transparent = wrapper && !wrapper.mustBeListed && this.#allowlist.isSame(name, program);
    // An entry that spells out the whole command, such as "sudo systemctl restart app", needs no second one.
    if (covered > 1 && covered === args.length + 1 && program !== "xargs") return;
    const wrapped = wrapper && (covered > 0 || transparent) ? wrapper.unwrap(args, text) : [];
    if (covered === 0 && wrapped.length === 0) throw new Miss(spell(name, args), "is not in the allowlist");
    checkSideEffects(program, args.slice(Math.max(covered - 1, 0)), covered === 1, text);
    for (const inner of wrapped) this.#wrapped(inner, text, depth + 1);
  }

  #wrapped(inner: Wrapped, text: string, depth: number): void {
    if ("words" in inner) {
      if (inner.elsewhere) this.#changesDirectory = true;
      this.#command(inner.words, text, depth);
    } else if (inner.script.value === undefined) throw new Miss(text, "runs a computed script");
    else this.#script(inner.script.value, inner.dialect, depth);
  }
}

function spell(name: string, args: Word[]): string {
  return [name, ...args.map(({ value, prefix }) => value ?? `${prefix}…`)].join(" ");
}
