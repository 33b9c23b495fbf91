import type { StreamName } from "../../process/backend.js";
import { editorEchoesOf } from "../../secrets/editor-echoes.js";
import { createRedactor, type Redactor } from "../../secrets/redactor.js";
import { encodeKeys } from "../../terminal/keys.js";
import { actionOf, HIDDEN_INPUT, isInput, type Scenario, type Step } from "../scenario.js";

/** What must appear nowhere in a capture: the secrets of any job, and the scenario's sensitive input. */
export class Secrets {
  /** For screens, commands, files and messages. */
  readonly redactor: Redactor;
  readonly streams: Record<StreamName, Redactor>;
  readonly #hidden = new Set<Step>();

  constructor(steps: readonly Step[], settings: Parameters<typeof createRedactor>[0] & object) {
    // Sensitive input stays hidden even where the host has turned redaction off.
    const redact = settings.redact === false && steps.some((step) => step.sensitive) ? true : settings.redact;
    const create = (): Redactor => createRedactor({ ...settings, redact });
    this.redactor = create();
    this.streams = { stdout: create(), stderr: create() };
    for (const step of steps) if (step.sensitive) this.#hide(step);
  }

  /** To be called just before a step's input is sent. */
  willType(step: Step, mode: { echo: boolean; cooked: boolean } | undefined): void {
    if (mode?.cooked && !mode.echo) this.#hide(step);
    if (!step.sensitive || mode?.cooked !== false) return;
    for (const echo of editorEchoesOf(typedBy(step))) this.streams.stdout.addSecret(echo, "input");
  }

  /** The scenario as it may be stored. */
  redactScenario(scenario: Scenario): Scenario {
    const { argv, command, env, steps } = scenario;
    const redact = (text: string): string => this.redactor.text(text);
    const redactValues = <Entries extends object>(entries: Entries): Entries =>
      Object.fromEntries(
        Object.entries(entries).map(([key, value]) => [key, typeof value === "string" ? redact(value) : value]),
      ) as Entries;
    return {
      ...scenario,
      ...(argv && { argv: this.redactor.words(argv) }),
      ...(command && { command: redact(command) }),
      // An everyday word is a secret only beside its name.
      env: Object.fromEntries(
        Object.entries(env).map(([name, value]) => [
          name,
          value && this.redactor.text(`${name}=${value}`).replace(/^[^=]*=/, ""),
        ]),
      ),
      steps: steps.map((step) => ({
        ...redactValues(step),
        ...(step.signal && { signal: step.signal }),
        ...(this.#hidden.has(step) && { [actionOf(step)]: step.keys ? [HIDDEN_INPUT] : HIDDEN_INPUT }),
      })),
    };
  }

  #hide(step: Step): void {
    const lines = typedBy(step)
      .split(/[\r\n]+/)
      .filter(Boolean);
    if (!isInput(step) || lines.length === 0) return;
    this.#hidden.add(step);
    for (const redactor of [this.redactor, ...Object.values(this.streams)]) {
      for (const line of lines) redactor.addSecret(line, "input");
    }
  }
}

function typedBy({ submit, write, paste, keys = [] }: Step): string {
  const characters = keys.map((key) => encodeKeys([key]).toString()).filter((text) => !/^[\0-\x1f\x7f]/.test(text));
  return submit ?? write ?? paste ?? characters.join("");
}
