import { expect, test } from "vitest";
import { attributeSpawns } from "../../src/audit/index.js";
import { sentinel, step, trace } from "./support.js";

const attribute = (sentinelRecords, traceRecords, more = {}) =>
  attributeSpawns({ sentinelRecords, traceRecords, steps: [step("build")], ...more });
const shell = (script, fields) => trace({ cmd: ["/bin/sh", "-c", script], childPid: 15, ...fields });
const underShell = (fields) => sentinel({ ancestors: [16, 15, 10].map((pid) => ({ pid, cmdline: "" })), ...fields });

test("a launch between steps counts to the earlier, and none to a skipped one", () => {
  const steps = [
    step("a", { sentinelEnd: 1 }),
    step("b", { startMs: 20, sentinelStart: 2 }),
    step("c", { status: "skipped", startMs: 20, sentinelStart: 2 }),
  ];
  const traces = [19, 20].map((ts) => trace({ ts, childPid: null }));
  const attempts = attribute([sentinel(), sentinel(), sentinel(), sentinel({ index: 0 })], traces, { steps });
  expect(attempts.map(({ step }) => step)).toEqual(["a", "a", "b", "a", "a", "b"]);
});

test("a sentinel takes the direct trace with its pid, program and arguments, before any shell's", () => {
  const direct = trace({ cmd: ["/usr/bin/node", "-v"], stack: ["direct"] });
  expect(attribute([underShell()], [shell("node -v"), direct])).toEqual([
    { step: "build", argv: ["node", "-v"], stack: ["direct"], sentinel: underShell({ index: 0 }), trace: direct },
  ]);
});

test.each([{ childPid: 21 }, { childPid: null }, { cmd: ["node", "-e"] }, { cmd: ["npm", "-v"] }])(
  "a direct trace with %j only looks alike, and is an attempt of its own",
  (difference) => {
    const [first, second, ...rest] = attribute([sentinel()], [trace(difference)]);
    expect(first).toEqual({ step: "build", argv: ["node", "-v"], stack: [], sentinel: sentinel({ index: 0 }) });
    expect(second).toEqual({ step: "build", argv: second.trace.cmd, stack: trace().stack, trace: trace(difference) });
    expect(rest).toEqual([]);
  },
);

test("a direct trace serves one sentinel, even when a pid comes round again", () => {
  const attempts = attribute([sentinel(), sentinel(), sentinel()], [trace({ stack: ["1"] }), trace({ stack: ["2"] })]);
  expect(attempts.map(({ stack }) => stack)).toEqual([["1"], ["2"], []]);
});

test("sentinels share the trace of the shell that they ran as or under", () => {
  const call = shell("npm -v; exec node -v");
  const attempts = attribute([underShell({ name: "npm" }), sentinel({ pid: 15 }), sentinel()], [call]);
  expect(attempts.map(({ trace }) => trace)).toEqual([call, call, undefined]);
});

test("a shell adds an attempt for each program that it names by path, and none for a bare name", () => {
  const attempts = attribute([], [shell("node -v; /opt/node a; ./bin/npm ci; /opt/nodemon")]);
  expect(attempts.map(({ argv }) => argv)).toEqual([
    ["node", "a"],
    ["npm", "ci"],
  ]);
});

test.each([
  ["at that path under that shell", underShell({ exe: "/opt/node" }), 1],
  ["at that path as that shell", sentinel({ exe: "/opt/node", pid: 15 }), 1],
  ["at another path", underShell({ exe: "/stand-ins/node" }), 2],
  ["with no path", underShell(), 2],
  ["elsewhere", sentinel({ exe: "/opt/node" }), 2],
])("a path in a shell command, and a sentinel %s", (_, record, count) => {
  expect(attribute([record], [shell("/opt/node -v")])).toHaveLength(count);
});

test("watch chooses the programs, and may be a shell", () => {
  const attempts = attribute([], [shell("/bin/curl x; /bin/node"), trace()], { watch: ["curl", "sh"] });
  expect(attempts.map(({ argv }) => argv[0])).toEqual(["sh", "curl"]);
});

test("Bun's shell gives its stack only to the commands that it holds", () => {
  const calls = ["node -v", "npm $X"].map((script) =>
    trace({ cmd: ["Bun.$", script], childPid: null, stack: [script] }),
  );
  const attempts = attribute([sentinel({ name: "npm" }), sentinel(), sentinel({ argv: ["other"] })], calls);
  expect(attempts.map(({ stack }) => stack)).toEqual([["npm $X"], ["node -v"], []]);
});
