import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";

/** The next of a seed's choices among some items. */
export function chooser(seed) {
  const [numbers] = fc.sample(fc.infiniteStream(fc.noBias(fc.nat())), { seed, numRuns: 1 });
  return (items) => items[numbers.next().value % items.length];
}

/** Edits to a directory that can be taken back. Only the latest few stand, so that the project stays mostly sound. */
export class Edits {
  #dir;
  #standing = [];

  constructor(dir) {
    this.#dir = dir;
  }

  /** `change` gets the file's text and gives the new one, or nothing to delete it. */
  make(name, change) {
    if (this.#standing.length === 3) this.undo();
    const path = join(this.#dir, name);
    const before = existsSync(path) ? readFileSync(path, "utf8") : undefined;
    this.#standing.push([path, before]);
    put(path, change(before ?? ""));
  }

  undo() {
    for (const [path, before] of this.#standing.splice(0).reverse()) put(path, before);
  }
}

function put(path, text) {
  if (text === undefined) rmSync(path, { force: true });
  else writeFileSync(path, text);
}

/** One edit to one of these sources, of a kind that a person makes. Most leave it parsing. */
export function editSource(edits, sources, choose) {
  const replacing = (pattern, replacement) => (text) => {
    const found = [...text.matchAll(pattern)];
    if (found.length === 0) return `${text}\n// nothing to replace\n`;
    const { index, 0: old } = choose(found);
    return text.slice(0, index) + replacement(old, found) + text.slice(index + old.length);
  };
  const kinds = {
    comment: (text) => `// edited\n${text}`,
    "missing name": (text) => `${text}\nmissing${choose([1, 2, 3])} ( );\n`,
    "another argument": replacing(/(?<=\w\()\w+(?=[,)])/g, (_, found) => choose(found)[0]),
    "another type": replacing(/(?<=: )(string|number|boolean|any|void|T)\b/g, () =>
      choose(["string", "number", "never"]),
    ),
    "another result": replacing(/(?<=return )\w+/g, () => choose(["undefined", '"text"', "1"])),
    "renamed export": replacing(/(?<=export (function|const|class) )\w+/g, (name) => `${name}2`),
    "dropped line": replacing(/^.*;\n/gm, () => ""),
    "doubled line": replacing(/^.*;\n/gm, (line) => line + line),
    "dropped bracket": replacing(/\)/g, () => ""),
    "deleted file": () => undefined,
  };
  const source = choose(sources);
  const kind = choose([...Object.keys(kinds), "new file"]);
  if (kind in kinds) edits.make(source, kinds[kind]);
  else edits.make(join(dirname(source), `added.${source.split(".").pop()}`), () => "export const  added = absent\n");
  return `${kind} in ${source}`;
}
