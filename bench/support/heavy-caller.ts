// heavy-caller.ts NAME DIR STATE_DIR. A process of its own, so that a caller's own work does not count as the keeper's.
// It says "ready" once it has prepared, begins when it is answered, and says "done" after each round
// until it is disconnected.
import { once } from "node:events";
import { connect } from "../../dist/index.js";
import { type HeavyWork, heavyWork } from "./heavy-work.js";
import { SCOPE } from "./world.js";

const [name = "", dir = "", stateDir = ""] = process.argv.slice(2);
const hawser = await connect({ stateDir, scope: SCOPE, root: dir });
const work = await (heavyWork[name] as HeavyWork)({ hawser, dir, stateDir });
process.send?.("ready");
await once(process, "message");
while (process.connected) {
  await work();
  if (process.connected) process.send?.("done");
}
process.exit(0);
