// From the kernel's tables: a connection would use up a server that accepts only one.
import { existsSync, readFileSync } from "node:fs";
import { SocketAddress } from "node:net";
import { KIB } from "../../protocol/limits.js";
import type { Listener, Listeners } from "../backend.js";
import { byPort } from "../ports.js";
import { libc, O_CLOEXEC } from "./libc.js";
import { ownersOf } from "./socket-owners.js";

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

/** Within a reply: an `nlmsghdr`, and then an `inet_diag_msg` or an error number. */
const OFFSET = { type: 4, error: 16, port: 20, address: 24, inode: 84 };

const reply = Buffer.allocUnsafeSlow(32 * KIB);

export async function listeners(port = 0): Promise<Listeners> {
  return byPort(sockets(port));
}

export async function ownedListeners(port = 0): Promise<Listener[]> {
  const found = sockets(port).filter((listener) => port === 0 || listener.port === port);
  const owners = await ownersOf(found.map(({ socket }) => socket));
  return found.map((listener, index) => ({ ...listener, owner: owners[index] }));
}

/** The tables in `/proc/net` have an address as 32-bit words in hex. */
export function addressInTable(hex: string): string {
  return addressOf(Buffer.from(hex, "hex").swap32());
}

function sockets(port: number): Listener[] {
  return [
    ...(askKernel(AF_INET, port) ?? readTable("/proc/net/tcp")),
    ...(askKernel(AF_INET6, port) ?? readTable("/proc/net/tcp6")),
  ];
}

function addressOf(bytes: Buffer): string {
  if (bytes.length === 4) return bytes.join(".");
  return new SocketAddress({ address: bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:"), family: "ipv6" }).address;
}

/** A `nlmsghdr` and an `inet_diag_req_v2`, for the listeners on one port, or with 0 on all. See sock_diag(7). */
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
function askKernel(family: number, port: number): Listener[] | undefined {
  const socket = libc.socket(AF_NETLINK, SOCK_DGRAM | O_CLOEXEC, NETLINK_SOCK_DIAG);
  if (socket < 0) return undefined;
  const message = query(family, port);
  const found = libc.write(socket, message, message.length) > 0 ? readReplies(socket, family) : undefined;
  libc.close(socket);
  return found;
}

function readReplies(socket: number, family: number): Listener[] | undefined {
  const found: Listener[] = [];
  for (;;) {
    const length = libc.read(socket, reply, reply.length);
    if (length <= 0) return undefined;
    for (let at = 0; at < length; at += (reply.readUInt32LE(at) + 3) & ~3) {
      const type = reply.readUInt16LE(at + OFFSET.type);
      if (type !== SOCK_DIAG_BY_FAMILY) {
        return type === NLMSG_DONE && reply.readInt32LE(at + OFFSET.error) === 0 ? found : undefined;
      }
      found.push({
        port: reply.readUInt16BE(at + OFFSET.port),
        address: addressOf(reply.subarray(at + OFFSET.address, at + OFFSET.address + (family === AF_INET ? 4 : 16))),
        socket: String(reply.readUInt32LE(at + OFFSET.inode)),
      });
    }
  }
}

/** Slower by far, because the kernel walks every connection to write it. */
function readTable(path: string): Listener[] {
  const table = existsSync(path) ? readFileSync(path, "latin1") : "";
  const rows = table.matchAll(/(\w+):([0-9A-F]{4}) 0+:0000 0A(?: +\S+){5} +(\d+)/g);
  return [...rows].map(([, address = "", port = "", socket = ""]) => ({
    port: Number.parseInt(port, 16),
    address: addressInTable(address),
    socket,
  }));
}
