import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect } from "vitest";
import { packageFile } from "../../src/protocol/package.js";
import { world } from "../support/hawser.js";
import { testWith } from "../support/programs.js";

testWith("chromium")(
  "a chat turn starts a server, a subagent reads its page, and an automation turn stops it",
  async () => {
    const { env, connect } = world();
    const { stdout } = await promisify(execFile)(process.execPath, [packageFile("examples/agent/agent.mjs")], { env });
    expect(stdout.trimEnd().split("\n")).toEqual([
      expect.stringMatching(/^chat \(exec, process, browser\): http:\/\/127\.0\.0\.1:\d+\/$/),
      `browserUse (browser): The page says "Three ships are in". (Model tried to call unavailable tool 'exec'.)`,
      expect.stringMatching(
        /^automation \(exec, process, browser\): It served GET \/\. Process exited with code 143\./,
      ),
    ]);
    const { jobs } = await (await connect({ scope: "example-agent" })).list();
    expect(jobs).toMatchObject([{ command: "node dev-server.mjs", exitReason: "manual-cancel" }]);
  },
);
