import { TypeOrder } from "./tsc-type-order.js";
import type { Compiler, Diagnostic, Program, Type } from "./typescript-api.js";

/** Errors that are found in their own file, whatever was checked before it. Others, such as of a cycle, are not. */
const OWN_FILE_ERRORS = new Set([
  1360, 2304, 2305, 2307, 2322, 2339, 2344, 2345, 2349, 2352, 2353, 2355, 2362, 2363, 2365, 2366, 2367, 2375, 2379,
  2412, 2416, 2420, 2430, 2531, 2532, 2551, 2552, 2554, 2555, 2559, 2561, 2578, 2588, 2591, 2678, 2724, 2739, 2740,
  2741, 2769, 2820, 6133, 6192, 6196, 7006, 7030, 7031, 7053, 18046, 18047, 18048,
]);

/** These list properties, or choose among them, and a mapped type has its properties in the order of a union. */
const ABOUT_PROPERTIES = new Set([2561, 2739, 2740, 2820]);

export function belongsToItsFile({ file, code }: Diagnostic): boolean {
  return file !== undefined && OWN_FILE_ERRORS.has(code);
}

function isWordedByOrder({ code, messageText }: Diagnostic): boolean {
  return typeof messageText !== "string" || /[|&{]/.test(messageText) || ABOUT_PROPERTIES.has(code);
}

const placeOf = ({ file, start }: Diagnostic): string => `${file?.path}:${start}`;

/** The errors of a whole check whose wording depends on the order of checking, such as that of a union's members. */
export class Wordings {
  readonly #standing: Diagnostic[];
  /** The latest program that they are true of, and what they depend on. Absent if there are none. */
  readonly #basis: { program: Program; order: TypeOrder } | undefined;

  /** `recreate` gives the checked program without its checker, which would hold on to much memory. */
  constructor(compiler: Compiler, diagnostics: Diagnostic[], madeByEachFile: Type[][], recreate: () => Program) {
    const places = new Set(diagnostics.filter(isWordedByOrder).map(placeOf));
    this.#standing = diagnostics.filter((diagnostic) => places.has(placeOf(diagnostic)));
    if (places.size === 0) return;
    const program = recreate();
    const failing = new Set(this.#standing.flatMap(({ file }) => file ?? []));
    this.#basis = { program, order: new TypeOrder(compiler, program, failing, madeByEachFile) };
  }

  /** Whether a whole check of `after` would word them the same. If not, they are of no further use. */
  carryOverTo(after: Program, affected: Set<string>): boolean {
    if (!this.#basis) return true;
    const { program: before, order } = this.#basis;
    this.#basis.program = after;
    const mentioned = this.#standing.flatMap((diagnostic) => [diagnostic, ...(diagnostic.relatedInformation ?? [])]);
    const touched = mentioned.some(({ file }) => file && affected.has(file.path));
    return !touched && samePaths(before, after) && order.holds(before, after, affected);
  }

  /** The errors of a partial check as a whole one would word them, or nothing if only a whole one can tell. */
  reword(found: Diagnostic[]): Diagnostic[] | undefined {
    const standingPlaces = new Set(this.#standing.map(placeOf));
    const foundPlaces = new Set(found.map(placeOf));
    const others = found.filter((diagnostic) => !standingPlaces.has(placeOf(diagnostic)));
    const isKnown = [...standingPlaces].every((place) => foundPlaces.has(place)) && !others.some(isWordedByOrder);
    return isKnown ? [...others, ...this.#standing] : undefined;
  }
}

function samePaths(before: Program, after: Program): boolean {
  const pathsOf = (program: Program): string[] => program.getSourceFiles().map(({ path }) => path);
  return pathsOf(before).join("\0") === pathsOf(after).join("\0");
}
