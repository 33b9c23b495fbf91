import { readFileSync, statSync } from "node:fs";
import { resolveFrom } from "../protocol/state-dir.js";
import { markerOverwrite } from "../secrets/overwrite.js";

type Fields = Record<string, unknown>;

export interface FileToolCall {
  tool_input: Fields;
  cwd: string;
}

/** The hosts' file tools differ in little but these names. */
const NAMES = {
  path: ["file_path", "filePath", "path"],
  old: ["old_string", "oldString", "oldText"],
  new: ["new_string", "newString", "newText"],
  patch: ["patchText", "command"],
};

/** Why a host's file tool must not make this call, if it would write a marker over a secret. */
export function refusalOf({ tool_input: input, cwd }: FileToolCall): string | undefined {
  const stored = (path: string): string => {
    const file = resolveFrom(cwd, path);
    return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : "";
  };
  const patch = field(input, "patch");
  if (patch) return patchRefusal(patch, stored);
  const present = stored(field(input, "path"));
  if (typeof input.content === "string") return markerOverwrite(present, input.content);
  const edits = Array.isArray(input.edits) ? (input.edits as Fields[]) : [input];
  return edits.map((edit) => editRefusal(present, field(edit, "old"), field(edit, "new"))).find(Boolean);
}

/** Some hosts match an edit loosely, so an old text that has the marker may land on the secret. */
function editRefusal(present: string, old: string, written: string): string | undefined {
  return markerOverwrite(present.includes(old) ? old : present, written);
}

/** For the patches of Codex and opencode, in which each file starts with a line such as `*** Update File: PATH`. */
function patchRefusal(patch: string, stored: (path: string) => string): string | undefined {
  const refusals = patch.split(/^\*\*\* (?=\w+ File: )/m).map((section) => {
    const [, action, path = ""] = /^(\w+) File: (.*)/.exec(section) ?? [];
    const signed = (sign: string): string =>
      section
        .split("\n")
        .flatMap((line) => (line.startsWith(sign) ? line.slice(1) : []))
        .join("\n");
    return markerOverwrite(action === "Add" ? stored(path.trim()) : signed("-"), signed("+"));
  });
  return refusals.find(Boolean);
}

function field(fields: Fields, kind: keyof typeof NAMES): string {
  return NAMES[kind].map((name) => fields[name]).find((value) => typeof value === "string") ?? "";
}
