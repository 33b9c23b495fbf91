import { join } from "node:path";
import { test as base, expect } from "vitest";
import { warmCli } from "../../src/adapters/warm-fixture.js";

const test = base.extend({ cli: warmCli({ handler: join(import.meta.dirname, "fixtures/greet.cjs") }) });
const pids = new Set();

test.for(["one", "two"])(
  "the tests of a file share a worker that answers as a fresh process: %s",
  async (name, { cli }) => {
    const result = await cli.run({ args: [name] });
    expect(result).toEqual({ exitCode: 0, stdout: `hello ${name}\n`, stderr: "" });
    expect(await cli.runFresh({ args: [name] })).toEqual(result);
    expect(pids.add(cli.processId()).size).toBe(1);
  },
);
