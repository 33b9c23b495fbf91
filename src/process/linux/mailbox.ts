// One end of a Unix socket that carries whole JSON messages, each with at most one descriptor. See unix(7), SCM_RIGHTS.
import koffi from "koffi";
import { KIB } from "../../protocol/limits.js";
import { bind, checked, failedWith, libc, O_CLOEXEC } from "./libc.js";

const AF_UNIX = 1;
const SOCK_SEQPACKET = 5;
const SOL_SOCKET = 1;
const SCM_RIGHTS = 1;
const MSG_DONTWAIT = 0x40;
const MSG_NOSIGNAL = 0x4000;
const MSG_CMSG_CLOEXEC = 0x40000000;
const POLL = { in: 1, out: 4 };

/** A `cmsghdr` with one descriptor, without and with its padding. */
const CONTROL = { length: 20, space: 24, level: 8, type: 12, fd: 16 };

const socketpair = bind<[number, number, number, Int32Array]>("int socketpair(int, int, int, void *)");
const sendmsg = bind<[number, BigUint64Array, number]>("long sendmsg(int, void *, int)");
const recvmsg = bind<[number, BigUint64Array, number]>("long recvmsg(int, void *, int)");

// The kernel is given their addresses, so they live outside the heap, where nothing moves them.
const data = Buffer.allocUnsafeSlow(128 * KIB);
const control = Buffer.allocUnsafeSlow(4 * KIB);
const vector = new BigUint64Array(new ArrayBuffer(4 * KIB));

export interface Letter<Message> {
  message: Message;
  fd?: number;
}

export function socketPair(): [number, number] {
  const ends = new Int32Array(2);
  checked("socketpair", socketpair(AF_UNIX, SOCK_SEQPACKET | O_CLOEXEC, 0, ends));
  return [ends[0] as number, ends[1] as number];
}

export class Mailbox<Sent, Received> {
  readonly fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  /** False if the other end is gone, or has taken nothing for `waitMs`. The receiver gets a copy of `fd`. */
  send(message: Sent, fd: number | undefined, waitMs: number): boolean {
    const length = data.write(JSON.stringify(message));
    control.writeBigUInt64LE(BigInt(CONTROL.length));
    control.writeInt32LE(SOL_SOCKET, CONTROL.level);
    control.writeInt32LE(SCM_RIGHTS, CONTROL.type);
    control.writeInt32LE(fd ?? -1, CONTROL.fd);
    const header = headerFor(length, fd === undefined ? 0 : CONTROL.space);
    while (sendmsg(this.fd, header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
      if (!failedWith("EAGAIN") || !this.#ready(POLL.out, waitMs)) return false;
    }
    return true;
  }

  /** Nothing if no message has come within `waitMs`. */
  receive(waitMs: number): Letter<Received> | "closed" | undefined {
    for (;;) {
      const header = headerFor(data.length, CONTROL.space);
      const length = recvmsg(this.fd, header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
      if (length > 0) {
        const fd = header[5] === 0n ? undefined : control.readInt32LE(CONTROL.fd);
        return { message: JSON.parse(data.toString("utf8", 0, length)), fd };
      }
      // A peer that died with messages unread leaves a reset, ahead of the messages that it sent.
      if (length < 0 && failedWith("ECONNRESET")) continue;
      if (length === 0 || !failedWith("EAGAIN")) return "closed";
      if (waitMs === 0 || !this.#ready(POLL.in, waitMs)) return undefined;
    }
  }

  #ready(event: number, waitMs: number): boolean {
    return libc.poll(Int32Array.of(this.fd, event), 1, waitMs) !== 0;
  }
}

/** A `msghdr`: name and its length, vector and its length, control data and its length, flags. */
function headerFor(dataBytes: number, controlBytes: number): BigUint64Array {
  vector.set([koffi.address(data), BigInt(dataBytes)]);
  return BigUint64Array.of(0n, 0n, koffi.address(vector), 1n, koffi.address(control), BigInt(controlBytes), 0n);
}
