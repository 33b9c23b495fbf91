import type { Entry } from "./entry.js";
import { withoutNumbers } from "./likeness.js";
import { PLACE } from "./rules.js";
import { FEW, isFirst } from "./seen.js";

/** Lines that have something in common: how many there are, and how many different ones. */
export interface Group {
  lines: number;
  variants: number;
}

/** A line's groups, each with its place among the variants of that group: -1 if an earlier line was the same variant. */
interface Standing {
  wording: Group;
  shape: Group;
  lead: Group;
  inWording: number;
  inShape: number;
  inLead: number;
  /** Whether an earlier line differs from it only in numbers. */
  isRenumbered: boolean;
}

/** Up to this many alike lines are a list, of which each item tells a little. More are repeats. */
const LIST = 24;
/** Output is routine if it has this many lines of one shape, or this many shapes that begin alike. */
const ROUTINE = { lines: 6, shapes: 20 };

/** Groups lines at three levels: by wording (numbers aside), by shape (names aside too) and by how they begin. */
export class Tally {
  readonly #texts = new Set<string>();
  readonly #numberless = new Set<string>();
  readonly #wordings = new Map<string, Group>();
  readonly #shapes = new Map<string, Group>();
  readonly #leads = new Map<string, Group>();
  readonly #standings = new Map<Entry, Standing>();

  add(entry: Entry): void {
    const wording = join(this.#wordings, entry.wording, entry);
    const shape = join(this.#shapes, entry.shape, entry);
    const lead = join(this.#leads, entry.lead, entry);
    const inWording = isFirst(this.#texts, entry.body.trimStart()) ? wording.variants++ : -1;
    const inShape = inWording === 0 ? shape.variants++ : -1;
    const inLead = inShape === 0 ? lead.variants++ : lead.variants;
    const isRenumbered =
      wording.variants <= LIST && !isFirst(this.#numberless, entry.wording + withoutNumbers(entry.body));
    this.#standings.set(entry, { wording, shape, lead, inWording, inShape, inLead, isRenumbered });
  }

  /** 1 for the first line of its kind, less for each further item of a list, and 0 for a repeat. */
  noveltyOf(entry: Entry): number {
    const { wording, shape, inWording, inShape, inLead, isRenumbered } = this.#of(entry);
    if (inWording < 0) return 0;
    const hasPlace = entry.isAlarming && PLACE.test(entry.body);
    if (isRenumbered && !hasPlace && wording.lines >= ROUTINE.lines) return 0;
    const crowding = Math.max(hasPlace ? 0.85 : 0.45, 1 / (1 + Math.max(0, inLead - FEW) / LIST));
    const isList = this.groupOf(entry).lines <= 2 * LIST && Math.max(wording.variants, shape.variants) <= LIST;
    if (inWording > 0) return isList ? (0.8 * crowding) / (1 + inWording / LIST) : 0;
    if (inShape === 0 || shape.variants <= FEW) return crowding;
    return isList ? crowding / (1 + inShape / LIST) : 0;
  }

  isRoutine(entry: Entry): boolean {
    const { shape, lead } = this.#of(entry);
    return shape.lines >= ROUTINE.lines || (!entry.isAlarming && lead.variants >= ROUTINE.shapes);
  }

  /** Whether a routine line comes about as often as `failure` does, and so is part of how that is reported. */
  recursWith(entry: Entry, failure: Entry): boolean {
    const { lines } = this.#of(entry).shape;
    return lines >= ROUTINE.lines && lines <= 2 * this.#of(failure).shape.lines;
  }

  /** The lines that count as being like this one. */
  groupOf(entry: Entry): Group {
    const { wording, shape } = this.#of(entry);
    return shape.variants > FEW ? shape : wording;
  }

  #of(entry: Entry): Standing {
    return this.#standings.get(entry) as Standing;
  }
}

function join(groups: Map<string, Group>, key: string, entry: Entry): Group {
  const group = groups.get(key) ?? { lines: 0, variants: 0 };
  groups.set(key, group);
  group.lines += entry.times;
  return group;
}
