import { existsSync, readFileSync } from "node:fs";

/** From the kernel's tables: a connection would use up a server that accepts only one. */
export async function isListening(port: number): Promise<boolean> {
  const listener = new RegExp(`:${port.toString(16).toUpperCase().padStart(4, "0")} 0+:0000 0A `);
  return ["/proc/net/tcp", "/proc/net/tcp6"].some(
    (table) => existsSync(table) && listener.test(readFileSync(table, "latin1")),
  );
}
