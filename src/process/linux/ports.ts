// From the kernel's tables: a connection would use up a server that accepts only one.
import { existsSync, readFileSync } from "node:fs";
import { KIB } from "../../protocol/limits.js";
import { libc, O_CLOEXEC } from "./libc.js";

const AF_INET = 2;
const AF_INET6 = 10;
const AF_NETLINK = 16;
const SOCK_DGRAM = 2;
const NETLINK_SOCK_DIAG = 4;
const SOCK_DIAG_BY_FAMILY = 20;
const NLM_F_REQUEST_DUMP = 0x301;
const NLMSG_DONE = 3;
const IPPROTO_TCP = 6;
const TCP_LISTEN = 10;

const reply = Buffer.allocUnsafeSlow(32 * KIB);

export async function isListening(port: number): Promise<boolean> {
  return (
    (askKernel(AF_INET, port) ?? readTable("/proc/net/tcp", port)) ||
    (askKernel(AF_INET6, port) ?? readTable("/proc/net/tcp6", port))
  );
}

/** A `nlmsghdr` and an `inet_diag_req_v2`, for the listeners on one port. See sock_diag(7). */
function query(family: number, port: number): Buffer {
  const message = Buffer.alloc(72);
  message.writeUInt32LE(message.length, 0);
  message.writeUInt16LE(SOCK_DIAG_BY_FAMILY, 4);
  message.writeUInt16LE(NLM_F_REQUEST_DUMP, 6);
  message.writeUInt8(family, 16);
  message.writeUInt8(IPPROTO_TCP, 17);
  message.writeUInt32LE(1 << TCP_LISTEN, 20);
  message.writeUInt16BE(port, 24);
  return message;
}

/** Nothing if this kernel or sandbox does not answer. */
function askKernel(family: number, port: number): boolean | undefined {
  const socket = libc.socket(AF_NETLINK, SOCK_DGRAM | O_CLOEXEC, NETLINK_SOCK_DIAG);
  if (socket < 0) return undefined;
  const message = query(family, port);
  const answered = libc.write(socket, message, message.length) > 0 && libc.read(socket, reply, reply.length) > 0;
  libc.close(socket);
  if (!answered) return undefined;
  const type = reply.readUInt16LE(4);
  if (type === SOCK_DIAG_BY_FAMILY) return true;
  return type === NLMSG_DONE && reply.readInt32LE(16) === 0 ? false : undefined;
}

/** Slower by far, because the kernel walks every connection to write it. */
function readTable(path: string, port: number): boolean {
  const listener = new RegExp(`:${port.toString(16).toUpperCase().padStart(4, "0")} 0+:0000 0A `);
  return existsSync(path) && listener.test(readFileSync(path, "latin1"));
}
