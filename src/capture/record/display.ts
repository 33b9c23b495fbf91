import type { Redactor } from "../../secrets/redactor.js";
import type { Emulator } from "../../terminal/emulator.js";
import type { CapturedScreen } from "../format.js";
import type { Journal } from "./journal.js";

/** A run's terminal, and the screens taken of it. They are redacted, but not yet normalized. */
export class Display {
  readonly emulator: Emulator;
  readonly screens: CapturedScreen[] = [];
  readonly #journal: Journal;
  readonly #redactor: Redactor;

  constructor(emulator: Emulator, journal: Journal, redactor: Redactor) {
    this.emulator = emulator;
    this.#journal = journal;
    this.#redactor = redactor;
  }

  text(): string {
    return this.emulator.screen(this.#redactor).lines.join("\n");
  }

  takeScreen(settled: CapturedScreen["settled"], step?: number, checkpoint?: string): void {
    const screen = this.emulator.screen(this.#redactor);
    this.screens.push({
      atMs: this.#journal.note({ kind: "screen", index: this.screens.length }),
      ...(step !== undefined && { step }),
      ...(checkpoint !== undefined && { checkpoint: this.#redactor.text(checkpoint) }),
      settled,
      ...screen,
      styled: this.emulator.styled(this.#redactor),
      wrapped: this.emulator.wrappedRows(),
    });
  }
}
