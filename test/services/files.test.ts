import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseProcfile } from "../../src/services/stack/procfile.js";
import { readStack } from "../../src/services/stack/read.js";
import { findStackFile, portVariable, select } from "../../src/services/stack/stack.js";
import { scratch } from "../support/scratch.js";

function read(name, text) {
  const dir = scratch({ [name]: text });
  return JSON.parse(JSON.stringify(readStack(join(dir, name)).services).replaceAll(dir, "ROOT"));
}

const YAML = `services:
  api:
    command: node api.js
    needs: [db]
    workdir: api
    env: { WORKERS: 2, DEBUG: true }
  db: { command: "postgres -p $PORT", untilPort: 0 }
  web: vite
`;
const PROCFILE = "web: bundle exec puma -b tcp://127.0.0.1:$PORT\nworker: sidekiq # jobs\n";

const AS_SAVED = {
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  CR: (text) => text.replaceAll("\n", "\r"),
  "a byte-order mark": (text) => `\ufeff${text}`,
  comments: (text) => `# The stack\n${text.replace("\n", "\n  # note: this one\n")}`,
  "empty lines": (text) => `\n${text.replaceAll("\n", "\n \n\n")}`,
  "trailing blanks": (text) => text.replaceAll("\n", " \t\n"),
  "no last newline": (text) => text.trimEnd(),
};

describe.each([
  ["hawser.yaml", YAML],
  ["Procfile", PROCFILE],
])("%s", (name, text) => {
  test.each(Object.keys(AS_SAVED))("reads the same with %s", (variant) => {
    expect(read(name, AS_SAVED[variant](text))).toEqual(read(name, text));
  });
});

test("hawser.yaml gives each service after those that it needs, in the file's directory", () => {
  expect(read("hawser.yaml", YAML)).toEqual([
    { name: "db", needs: [], params: { command: "postgres -p $PORT", untilPort: 0, workdir: "ROOT" } },
    {
      name: "api",
      needs: ["db"],
      params: { command: "node api.js", workdir: "ROOT/api", env: { WORKERS: "2", DEBUG: "true" } },
    },
    { name: "web", needs: [], params: { command: "vite", workdir: "ROOT" } },
  ]);
});

test("hawser.yaml may share parameters through an anchor under x-", () => {
  const text = "x-base: &base { restartOn: failure }\nservices:\n  a: { <<: *base, command: a }\n";
  expect(read("hawser.yaml", text)[0].params).toMatchObject({ restartOn: "failure" });
});

test("a Procfile's release phase is no service", () => {
  expect(read("Procfile", `release: rake db:migrate\n${PROCFILE}`).map(({ name }) => name)).toEqual(["web", "worker"]);
});

test.each([
  [
    "hawser.yaml",
    "services:\n  a:\n    command: x\n    untilport: 0\n",
    /hawser.yaml:4:5: services.a.untilport: unknown key/,
  ],
  ["hawser.yaml", "services:\n  a:\n    command: x\n    untilPort: web\n", /:4:5: services.a.untilPort: expected/],
  ["hawser.yaml", "services:\n  a: x\n  b:\n    needs: a\n", /:3:3: services.b: command is required/],
  ["hawser.yaml", "services:\n  a: x\n  b:\n", /:3:3: services.b: /],
  ["hawser.yaml", "services:\n  a:\n    command: x\n    needs: [bd]\n", /:4:5: .*there is no service "bd"/],
  ["hawser.yaml", "services:\n  a: { command: x, needs: a }\n", /cycle: a → a/],
  [
    "hawser.yaml",
    "services:\n  z: { command: x, needs: a }\n  a: { command: x, needs: b }\n  b: { command: x, needs: a }\n",
    /:4:.*cycle: a → b → a/,
  ],
  ["hawser.yaml", "services:\n  a: { command: x, untilOutput: '(' }\n", /:2:3: .*untilOutput/],
  ["hawser.yaml", "services:\n  a: { command: x, untilHttp: health }\n", /:2:.*must be a path/],
  ["hawser.yaml", "services:\n  a: { command: x, env: { V: 1.10 } }\n", /:2:.*Put it in quotes/],
  ["hawser.yaml", "services:\n  a: x\n  a: y\n", /:3:3: .*unique/],
  ["hawser.yaml", "services:\n  my api: x\n", /:2:3: .*must be letters/],
  ["hawser.yaml", "services:\n  a: x\npolicy: { security: full }\n", /:3:1: policy: unknown key/],
  ["hawser.yaml", "services: {}\n", /has no services/],
  ["hawser.yaml", "", /is empty/],
  ["Procfile", "web: a\n\nnpm start\n", /Procfile:3: expected "name: command"/],
  ["Procfile", "web: a\r\nweb: b\r\n", /Procfile:2: "web" is there twice/],
  ["Procfile", "web:\n", /Procfile:1: "web" has no command/],
  ["Procfile", "# nothing\n", /has no services/],
])("a mistake in %s names its line: %j", (name, text, message) => {
  expect(() => read(name, text)).toThrow(message);
});

test("any Procfile gives back its entries, and any text is read or refused with a line", () => {
  const name = fc.stringMatching(/^[a-z][\w-]{0,8}$/).filter((it) => it !== "release");
  const command = fc.string({ unit: "grapheme" }).map((text) => `x${text}`.trim());
  const entries = fc.uniqueArray(fc.tuple(name, command), { selector: ([it]) => it });
  fc.assert(
    fc.property(
      entries,
      fc.constantFrom("\n", "\r\n", "\n\n# c\n"),
      fc.constantFrom(":", ": ", " :\t"),
      (given, end, colon) => {
        const services = parseProcfile("P", given.map((entry) => entry.join(colon) + end).join(""));
        expect(services.map(({ name, params }) => [name, params.command])).toEqual(given);
      },
    ),
    { seed: 1 },
  );
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."a: #\n\r\t\0é") }), (text) => {
      try {
        parseProcfile("P", text);
      } catch ({ message }) {
        expect(message).toMatch(/^P:\d+: /);
      }
    }),
    { seed: 1 },
  );
});

test("the nearest file is used, hawser.yaml before a Procfile, and none above the project", () => {
  const dir = scratch({ "hawser.yaml": "", Procfile: "", "a/b/file": "", "c/Procfile": "" });
  expect(findStackFile(join(dir, "a/b"), dir)).toBe(join(dir, "hawser.yaml"));
  expect(findStackFile(join(dir, "c"), dir)).toBe(join(dir, "c/Procfile"));
  expect(() => findStackFile(join(dir, "a/b"), join(dir, "a"))).toThrow("There is no hawser.yaml or Procfile");
});

test("a selection has all that it needs, and an unknown name gets the known ones", () => {
  const stack = { file: "f", services: read("hawser.yaml", YAML) };
  expect(select(stack, ["api"], true).map(({ name }) => name)).toEqual(["db", "api"]);
  expect(() => select(stack, ["ap"], true)).toThrow('f has no service "ap". It has: db, api, web.');
});

test("any name gives a variable that a shell can read", () => {
  expect(["db", "auth-api", "2fa"].map(portVariable)).toEqual(["DB_PORT", "AUTH_API_PORT", "_2FA_PORT"]);
});
