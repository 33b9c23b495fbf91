// Reads a project's services. All that can be known to be wrong is found here, with its line, before anything starts.
import { basename, dirname } from "node:path";
import * as z from "zod";
import { resolveWorkdir } from "../../engine/environment.js";
import { launchFault, patternFault } from "../../operations/launch-fault.js";
import { shapeOf } from "../../operations/validation.js";
import { HawserError } from "../../protocol/errors.js";
import type { Params } from "../../protocol/operations.js";
import { SERVICE_NAME, SERVICE_NAME_RULE } from "../../protocol/parameters.js";
import { readDocument } from "../../settings/documents.js";
import { readText } from "../../settings/source.js";
import { typedText } from "../../settings/typed-text.js";
import { parseProcfile } from "./procfile.js";
import type { ServiceEntry, Stack } from "./stack.js";

type Entry = Params<"exec"> & { needs?: string[] };

/** The entry has its name already, and the others do not go with one. */
const NOT_IN_ENTRY = ["name", "key", "computer", "fromNow"];
const launch = Object.fromEntries(Object.entries(shapeOf("exec")).filter(([key]) => !NOT_IN_ENTRY.includes(key)));

const entry = z.preprocess(
  (given) => (typeof given === "string" ? { command: given } : given),
  z
    .strictObject({
      ...launch,
      argv: z.array(typedText).optional(),
      env: z.record(z.string().regex(/^[^=\0]+$/, "is not the name of a variable"), typedText).optional(),
      needs: z.union([z.array(z.string()), z.string().transform((name) => [name])]).optional(),
    })
    .superRefine((params, context) => {
      const { untilOutput } = params as Entry;
      const fault =
        launchFault({ ...params, name: "service" }, {}) ?? (untilOutput && patternFault("untilOutput", untilOutput));
      if (fault) context.addIssue({ code: "custom", message: fault });
    }),
);

const stackFile = z.preprocess(
  // As in a compose file, these hold what anchors share.
  (given) =>
    isMap(given) ? Object.fromEntries(Object.entries(given).filter(([key]) => !key.startsWith("x-"))) : given,
  z.strictObject({
    services: z
      .record(z.string().regex(SERVICE_NAME, SERVICE_NAME_RULE), entry)
      .transform((entries, context) =>
        inOrder(entries, (name, message) => context.addIssue({ code: "custom", path: [name, "needs"], message })),
      ),
  }),
);

export function readStack(file: string): Stack {
  const isProcfile = basename(file).startsWith("Procfile");
  const entries = isProcfile
    ? parseProcfile(file, readText(file))
    : readDocument(file, stackFile, ["env", "argv"]).services;
  if (entries.length === 0) throw new HawserError("invalid_file", `${file}: the file has no services`);
  const services = entries.map(({ params, ...rest }) => {
    const workdir = resolveWorkdir(params.workdir ?? ".", dirname(file), process.env as Record<string, string>);
    return { ...rest, params: { ...params, workdir } };
  });
  return { file, services };
}

function inOrder(entries: Record<string, Entry>, fault: (name: string, message: string) => void): ServiceEntry[] {
  const ordered = new Map<string, ServiceEntry>();
  const visit = (name: string, path: string[]): void => {
    if (ordered.has(name)) return;
    const { needs = [], ...params } = entries[name] as Entry;
    for (const need of needs) {
      const cycle = path.includes(need) && [...path.slice(path.indexOf(need)), need].join(" → ");
      if (cycle) fault(name, `these need each other in a cycle: ${cycle}`);
      else if (Object.hasOwn(entries, need)) visit(need, [...path, need]);
      else fault(name, `there is no service "${need}" (there are ${Object.keys(entries).join(", ")})`);
    }
    ordered.set(name, { name, needs, params });
  };
  for (const name of Object.keys(entries)) visit(name, [name]);
  return [...ordered.values()];
}

function isMap(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
