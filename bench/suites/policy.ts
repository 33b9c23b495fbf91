import assert from "node:assert/strict";
import { connect } from "../../dist/index.js";
import { type Row, race } from "../measure.js";

const allow = "cat cd echo find grep head ls pwd rg sort tail wc"
  .split(" ")
  .concat("git diff", "git log", "git status");

const COMMANDS = { "`echo hi`": "echo hi", "a pipeline of three": 'echo "hi" | grep -v absent 2>&1 | head -n 1' };

export default async function* (): AsyncGenerator<Row> {
  // Each has a keeper of its own, so that the unguarded side does not share the parser's heap.
  await using open = await connect({ ephemeral: true, policy: { security: "full" } });
  await using guarded = await connect({ ephemeral: true, policy: { security: "allowlist", allow } });
  await assert.rejects(guarded.exec({ command: "true" }), { code: "denied" });

  for (const [name, command] of Object.entries(COMMANDS)) {
    const side = (hawser: typeof open) => async () => assert.equal((await hawser.exec({ command })).output, "hi\n");
    yield await race({
      work: `${name} under an allowlist`,
      hawser: side(guarded),
      peer: side(open),
      peerName: "no policy",
      atMost: 1.1,
      rounds: 1000,
    });
  }
}
