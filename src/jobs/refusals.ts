import { randomUUID } from "node:crypto";
import { Watchers } from "../engine/watchers.js";
import type { RefusedRow } from "../protocol/view.js";

const KEPT = 50;

/** The latest commands that a policy refused. Nothing was launched, so they have no record, and end with the keeper. */
export class Refusals extends Watchers {
  readonly latest: [id: string, row: RefusedRow][] = [];

  add(row: RefusedRow): void {
    if (this.latest.push([`refused-${randomUUID()}`, row]) > KEPT) this.latest.shift();
    this.notify();
  }
}
