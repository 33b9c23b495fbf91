// end-trees.js MARK[:LEADER]…: ends the process trees of a host that has died. See `lifeline.ts`.
import { loadBackend } from "../process/load.js";

const backend = await loadBackend();
const trees = process.argv.slice(2).map((tree) => tree.split(":").map(Number) as [mark: number, leader?: number]);
await Promise.all(trees.map((tree) => backend.findTree(...tree).terminate()));
