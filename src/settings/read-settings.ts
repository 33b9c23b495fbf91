import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { HawserError, messageOf } from "../protocol/errors.js";
import { KIB, MIB } from "../protocol/limits.js";
import { resolveFrom, settingsFileIn } from "../protocol/state-dir.js";
import { parseValue, readDocument } from "./documents.js";
import type { Settings } from "./settings.js";

const strings = z.array(z.string().min(1));

const word = z.string().regex(/^[^\0]+$/, "must not be empty, or hold a NUL character");

const kinds = {
  ssh: z.strictObject({ ssh: word, args: z.array(word).optional(), hawser: word.optional() }),
  command: z.strictObject({ command: z.array(word).min(1) }),
  nomad: z.strictObject({
    nomad: z
      .strictObject({
        address: z.url({ protocol: /^(https?|unix)$/, error: "must be a URL, such as http://127.0.0.1:4646" }),
        namespace: word,
        region: word,
        cpu: z.int().min(1),
        memoryMb: z.int().min(10),
        datacenters: strings,
        nodePool: word,
        driver: word,
        config: z.record(z.string(), z.unknown()),
        hawser: word,
      })
      .partial(),
  }),
};

/** The other kinds see no object at all, so that a fault is told in terms of the kind that was meant. */
const computer = z.union(
  Object.entries(kinds).map(([kind, shape]) => z.preprocess((value) => (kind in Object(value) ? value : null), shape)),
  {
    error: ({ input }) =>
      Object.keys(kinds).some((kind) => kind in Object(input)) ? undefined : "must have ssh, command or nomad",
  },
);

const schema: z.ZodType<Settings> = z
  .strictObject({
    maxOutputBytes: z
      .int()
      .min(256)
      .max(4 * MIB),
    redact: z.union([z.boolean(), z.strictObject({ values: strings, patterns: strings }).partial()]),
    hideEnv: strings,
    notify: z.union([z.boolean(), z.strictObject({ emptySuccess: z.boolean() })]),
    tools: strings,
    policy: z
      .strictObject({
        security: z.enum(["full", "allowlist", "deny"]),
        ask: z.enum(["off", "on-miss", "always"]),
        allow: strings,
      })
      .partial(),
    sandbox: z.strictObject({
      name: z.literal("workspace"),
      network: z.boolean().optional(),
      writable: strings.optional(),
    }),
    computers: z.record(word, computer),
    mirror: z.strictObject({ dir: word.optional() }),
    warm: z.array(z.enum(["prettier", "eslint", "tsc"])),
    retention: z
      .strictObject({ days: z.number().min(0), totalBytes: z.int().min(0), logBytes: z.int().min(64 * KIB) })
      .partial(),
  })
  .partial();

/** The settings of `file`, or else of the state directory's file if it has one, with `overrides` on top. */
export function readSettings(stateDir: string, file?: string, overrides: unknown = {}): Settings {
  const given = parseValue(schema, overrides, "settings", "invalid_settings");
  const path = file ?? settingsFileIn(stateDir);
  // A link that leads nowhere is an error too: a missing policy must not pass for none.
  if (file === undefined && !lstatSync(path, { throwIfNoEntry: false })) return given;
  try {
    const settings = readDocument(path, schema);
    if (settings.mirror?.dir) settings.mirror.dir = resolveFrom(dirname(path), settings.mirror.dir);
    return { ...settings, ...given };
  } catch (cause) {
    throw new HawserError("invalid_settings", messageOf(cause), { cause });
  }
}
