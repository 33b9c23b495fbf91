import type { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { type Context, PER_COMMAND_VARIABLES } from "../messages.js";
import { beforeCalls } from "./intercept.js";
import { isObserving } from "./observer.js";
import { retireWorker } from "./reuse.js";

/** Makes the process look as if it had been started for this command. */
export function enter({ argv, cwd, umask, variables }: Context): void {
  // In place, for modules that kept the array.
  process.argv.length = 1;
  for (const arg of argv) process.argv.push(arg);
  for (const name of PER_COMMAND_VARIABLES) delete process.env[name];
  Object.assign(process.env, variables);
  process.umask(umask);
  process.chdir(cwd);
}

type Listener = (...args: unknown[]) => void;

/** The process as the handler's loading left it, which is where each command of a fresh process would begin. */
export class ProcessState {
  readonly #env = process.env;
  readonly #variables = lastingVariables();
  readonly #exitCode = process.exitCode;
  readonly #consoleChanged = watchConsole();
  readonly #listeners = [process, process.stdout, process.stderr].map((emitter: EventEmitter) => ({
    emitter,
    events: new Map(emitter.eventNames().map((event) => [event, emitter.rawListeners(event) as Listener[]])),
  }));

  restore(): void {
    process.exitCode = this.#exitCode;
    process.env = this.#env;
    this.#restoreVariables();
    if (this.#consoleChanged()) retireWorker("it leaves a group, timer or count on the console");
    for (const { emitter, events } of this.#listeners) {
      for (const event of new Set([...emitter.eventNames(), ...events.keys()])) {
        const wanted = events.get(event) ?? [];
        if (isDeepStrictEqual(emitter.rawListeners(event), wanted)) continue;
        emitter.removeAllListeners(event);
        for (const listener of wanted) {
          // Node wraps a `once` listener in a function that cannot fire twice.
          const once: Listener | undefined = Reflect.get(listener, "listener");
          if (once) emitter.once(event, once);
          else emitter.on(event, listener);
        }
      }
    }
  }

  #restoreVariables(): void {
    const current = lastingVariables();
    if (isDeepStrictEqual(current, this.#variables)) return;
    // A configuration file or plugin that set a variable as it loaded would not set it again.
    if (isObserving()) retireWorker("a plugin or its configuration sets a variable");
    for (const name of Object.keys(current)) if (!(name in this.#variables)) delete process.env[name];
    Object.assign(process.env, this.#variables);
  }
}

/** The console's indentation, timers and counts are private to it, so a change can be noticed but not undone. */
function watchConsole(): () => boolean {
  const open = { groups: 0, timers: 0, counts: 0 };
  beforeCalls(console, ["group", "groupCollapsed"], () => open.groups++);
  beforeCalls(console, ["groupEnd"], () => open.groups--);
  beforeCalls(console, ["time"], () => open.timers++);
  beforeCalls(console, ["timeEnd"], () => open.timers--);
  beforeCalls(console, ["count"], () => open.counts++);
  return () => Object.values(open).some((balance) => balance !== 0);
}

function lastingVariables(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !PER_COMMAND_VARIABLES.includes(name)));
}
