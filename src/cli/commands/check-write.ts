import { json } from "node:stream/consumers";
import { type FileToolCall, refusalOf } from "../../shim/file-writes.js";

/** With this exit code, the hosts refuse the call and show stderr to the model. */
const REFUSED = 2;

/** The hook that `hawser setup` gives a host's own file tools. It can only refuse. */
export async function main(): Promise<number> {
  const refusal = refusalOf((await json(process.stdin)) as FileToolCall);
  if (!refusal) return 0;
  process.stderr.write(`${refusal}\n`);
  return REFUSED;
}
