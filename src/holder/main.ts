// The holder's entry point: holder.cjs NODE KEEPER ARG….
import { spawn } from "node:child_process";
import { loadBackend } from "../process/load.js";

const keeper = process.argv.slice(2);

async function main(): Promise<void> {
  const backend = await loadBackend().catch(() => undefined);
  if (backend?.name === "linux") return (await import("./holder.js")).runHolder(keeper);
  // Nothing can be held here, and the keeper says for itself what is wrong, if anything is.
  const [program = "", ...args] = keeper;
  spawn(program, args, { stdio: ["ignore", 1, 2] }).unref();
}

void main();
