import { dirname, resolve } from "node:path";
import * as z from "zod";
import { HawserError, messageOf } from "../protocol/errors.js";
import { KIB, MIB } from "../protocol/limits.js";
import { findSettingsFile, resolveFrom } from "../protocol/state-dir.js";
import { parseValue, readDocument } from "./documents.js";
import type { Policy, Settings } from "./settings.js";

const strings = z.array(z.string().min(1));

const word = z.string().regex(/^[^\0]+$/, "must not be empty, or hold a NUL character");

// An entry that can never match would leave its guard off without a word. These are the usual ways to write one.
const hiddenName = z
  .string()
  .min(1)
  .refine(
    (name) => !/[\s\p{Cf}=$,;^?+|\\()[\]{}]|(^|_)\.\*/u.test(name),
    "must be one variable's name, in which only * is a wildcard",
  );

const secretValue = z
  .string()
  .min(1)
  .refine(
    (value) => !/^\$(\{[\w:]+\}|[A-Z]+(_[A-Z0-9]+)*)$/.test(value),
    "variables are not expanded here. Give the value itself, or a pattern for text that looks like this",
  )
  // A space or a newline that was copied along is not printed with the secret.
  .transform((value) => value.trim() || value);

const secretPattern = z
  .string()
  .min(1)
  .refine(
    (pattern) => !/^\/.*[\\[+*{].*\/[gimsuy]*$/.test(pattern),
    "write it without the slashes around it. For a real slash at its start, write [/]",
  )
  .refine((pattern) => !pattern.includes("\b"), "has a backspace character. For a word boundary, write \\\\b")
  .refine((pattern) => !pattern.includes("\n"), "has a line break, and a pattern matches within one line");

const paths = z.array(
  word.refine(
    (path) => !/\*|^\$|^~[^/]|^\s|\s$/.test(path),
    "must be one path, with no wildcard or variable. It may start with ~/",
  ),
);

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
    redact: z.union([
      z.boolean(),
      z
        .strictObject({
          values: z.array(secretValue),
          patterns: z.array(secretPattern),
          except: z.array(z.string().regex(/^[\w.-]+$/, "must be a name, such as DEV_PASSWORD")),
        })
        .partial(),
    ]),
    hideEnv: z.array(hiddenName),
    notify: z.union([z.boolean(), z.strictObject({ emptySuccess: z.boolean() })]),
    tools: strings,
    policy: z
      .strictObject({
        security: z.enum(["full", "allowlist", "deny"]),
        ask: z.enum(["off", "on-miss", "always"]),
        allow: strings,
      })
      .partial()
      .transform(withImpliedSecurity),
    sandbox: z.strictObject({
      name: z.literal("workspace"),
      network: z.boolean().optional(),
      writable: paths.optional(),
      readable: paths.optional(),
      hidden: paths.optional(),
      readOnly: paths.optional(),
      passEnv: z.array(z.string().regex(/^\w+$/, "must be one variable's name")).optional(),
    }),
    computers: z.record(word, computer),
    mirror: z.strictObject({ dir: word.optional() }),
    warm: z.array(z.enum(["prettier", "eslint", "tsc"])),
    retention: z
      .strictObject({ days: z.number().min(0), totalBytes: z.int().min(0), logBytes: z.int().min(64 * KIB) })
      .partial(),
  })
  .partial();

/** A list of what is allowed, or a wish to be asked about the rest, means nothing under `full`. */
function withImpliedSecurity(policy: Policy): Policy {
  const isImplied = policy.security === undefined && (policy.allow !== undefined || policy.ask === "on-miss");
  return isImplied ? { ...policy, security: "allowlist" } : policy;
}

/** The settings of `file`, or else of the state directory's file if it has one, with `overrides` on top. */
export function readSettings(stateDir: string, file?: string, overrides: unknown = {}): Settings {
  const given = parseValue(schema, overrides, "settings", "invalid_settings");
  const path = file ?? findSettingsFile(stateDir);
  if (path === undefined) return given;
  try {
    const settings = readDocument(path, schema);
    if (settings.mirror?.dir) settings.mirror.dir = resolveFrom(dirname(path), settings.mirror.dir);
    return protectingFile(combine(settings, given), resolve(path));
  } catch (cause) {
    throw new HawserError("invalid_settings", messageOf(cause), { cause });
  }
}

/** What is given wins, but drops no guard of the file's that it does not name. */
function combine(saved: Settings, given: Settings): Settings {
  const settings = overlay(saved, given);
  if (saved.policy && given.policy) settings.policy = overlay(saved.policy, given.policy);
  if (saved.hideEnv && given.hideEnv) settings.hideEnv = union(saved.hideEnv, given.hideEnv);
  if (typeof saved.redact === "object" && given.redact) {
    const { values, patterns, except } = given.redact === true ? {} : given.redact;
    settings.redact = { values: union(saved.redact.values, values), patterns: union(saved.redact.patterns, patterns) };
    if (saved.redact.except ?? except) settings.redact.except = union(saved.redact.except, except);
  }
  if (saved.sandbox && given.sandbox) {
    const [hidden, readOnly] = [
      union(saved.sandbox.hidden, given.sandbox.hidden),
      union(saved.sandbox.readOnly, given.sandbox.readOnly),
    ];
    settings.sandbox = { ...given.sandbox, hidden, readOnly };
  }
  return settings;
}

/** A command that could write the settings could take its own sandbox away. */
function protectingFile(settings: Settings, file: string): Settings {
  const { sandbox } = settings;
  return sandbox ? { ...settings, sandbox: { ...sandbox, readOnly: union(sandbox.readOnly, [file]) } } : settings;
}

function overlay<T extends object>(below: T, above: T): T {
  return { ...below, ...Object.fromEntries(Object.entries(above).filter(([, value]) => value !== undefined)) };
}

function union(first: string[] = [], second: string[] = []): string[] {
  return [...new Set([...first, ...second])];
}
