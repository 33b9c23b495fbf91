import { chmodSync, cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { capture, compare } from "../../src/capture/index.js";
import { scratch } from "../support/scratch.js";
import { withOwnStateDir } from "./support.js";

withOwnStateDir();

test("with a fixture, the caller's variables make no difference", async () => {
  const run = () => capture({ command: "env | sort", fixture: scratch() });
  const before = await run();
  const others = {
    CI: "1",
    NO_COLOR: "1",
    CLAUDECODE: "1",
    TZ: "Asia/Tokyo",
    LC_ALL: "C",
    USER: "other",
    TERM: "dumb",
  };
  for (const [name, value] of Object.entries({ ...others, TMPDIR: scratch() })) vi.stubEnv(name, value);
  expect(compare(before, await run()).diff).toMatch(/^unchanged/);
  expect(before.transcript).toContain("\nTMPDIR=<tmp>/tmp\nTZ=UTC\n");
  expect(before.transcript).not.toContain("GPG_TTY");
});

test("inheritEnv names more, hideEnv wins over it, and the home directory stays private", async () => {
  for (const name of ["APP_A", "APP_B", "OTHER", "TZ", "XDG_CONFIG_HOME"]) vi.stubEnv(name, "x");
  const command = "echo $APP_A,$APP_B,$OTHER,$TZ,$XDG_CONFIG_HOME,$HOME";
  const run = async (inheritEnv) =>
    (await capture({ command, fixture: scratch(), inheritEnv }, { hideEnv: ["APP_B"] })).transcript;
  expect([await run(["APP_*"]), await run(["*"])]).toEqual(["x,,,UTC,,<home>\n", "x,,x,x,,<home>\n"]);
  await expect(capture({ command, inheritEnv: ["A"] })).rejects.toThrow("inheritEnv: needs a fixture");
});

test.each([[{}], [{ fixture: "." }]])("null in env unsets, with %j", async (place) => {
  vi.stubEnv("TZ", "UTC");
  const env = { TZ: null, PAGER: null };
  const { transcript } = await capture({ command: "echo ${TZ-no} ${PAGER-no}", env, ...place }, { root: scratch() });
  expect(transcript).toBe("no no\n");
});

test.each([
  "argv: [../bin/cli]",
  "argv: [sh, $SCENARIO_DIR/../bin/cli]",
  "command: $SCENARIO_DIR/../bin/cli",
  'command: $CLI\nenv: { CLI: "${SCENARIO_DIR}/../bin/cli" }',
])("a scenario names its program by %j, and runs the same in another checkout", async (program) => {
  const first = scratch({
    "bin/cli": '#!/bin/sh\necho "$0 in $PWD"',
    "test/s.yaml": `${program}\nfixture: sample`,
    "test/sample/file": "",
  });
  chmodSync(join(first, "bin/cli"), 0o755);
  const second = join(scratch(), "another-checkout");
  cpSync(first, second, { recursive: true });
  const [a, b] = await Promise.all([first, second].map((root) => capture("test/s.yaml", { root })));
  expect(a.transcript).toMatch(/^<(project|scenario)>\S*\/bin\/cli in <workdir>\n$/);
  expect(compare(a, b).diff).toMatch(/^unchanged/);
});

test("a program that the fixture has is the fixture's", async () => {
  const root = scratch({ run: "#!/bin/sh\necho beside", "sample/run": "#!/bin/sh\necho copy" });
  for (const name of ["run", "sample/run"]) chmodSync(join(root, name), 0o755);
  expect((await capture({ argv: ["./run"], fixture: "sample" }, { root })).transcript).toBe("copy\n");
});

test("the modes of a checkout are not the program's doing", async () => {
  const [a, b] = [0o644, 0o664].map((mode) => {
    const fixture = scratch({ file: "" });
    chmodSync(join(fixture, "file"), mode);
    return capture({ command: "echo more >> file", fixture });
  });
  expect(compare(await a, await b).diff).toMatch(/^unchanged/);
});
