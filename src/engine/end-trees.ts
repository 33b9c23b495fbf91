// end-trees.js MARK…: ends the process trees of a host that has died. See `lifeline.ts`.
import { loadBackend } from "../process/load.js";

const backend = await loadBackend();
await Promise.all(process.argv.slice(2).map((mark) => backend.findTree(Number(mark)).terminate()));
