// How long callers wait after the keeper's death.
import assert from "node:assert/strict";
import { type Row, race, time } from "../measure.js";
import { World } from "../support/world.js";

export const needs = ["Linux"];

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  await using freshWorld = new World();
  const hawser = await world.connect();
  const fresh = await freshWorld.connect();
  const { jobId } = await hawser.exec({ argv: ["sleep", "600"], background: true });
  yield race({
    work: "From the keeper's SIGKILL until a call is answered, with a job adopted",
    async hawser() {
      const pid = await world.keeperPid();
      const ms = await time(async () => {
        process.kill(pid, "SIGKILL");
        assert.equal((await hawser.job(jobId).record()).status, "running");
      });
      assert.notEqual(await world.keeperPid(), pid);
      return ms;
    },
    peer: () => freshWorld.stopKeeper().then(() => time(() => fresh.list())),
    peerName: "a keeper's start",
    atMost: 2,
    rounds: 15,
  });
}
