import type { Listener, Listeners } from "./backend.js";

export function byPort(listeners: Pick<Listener, "port" | "socket">[]): Listeners {
  const found: Listeners = new Map();
  for (const { port, socket } of listeners) found.set(port, [...(found.get(port) ?? []), socket]);
  return found;
}

/** The address at which a listener is reached over loopback, if it can be. */
export function loopbackOf({ address }: Listener): string | undefined {
  const plain = address.replace(/^::ffff:/, "");
  if (plain === "0.0.0.0" || plain === "*") return "127.0.0.1";
  if (plain === "::") return "::1";
  return plain === "::1" || plain.startsWith("127.") ? plain : undefined;
}
