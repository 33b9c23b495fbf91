import { constants, fstatSync, type Stats } from "node:fs";
import type { Io } from "../backend.js";
import { type Input, writeAll } from "../input.js";
import { DescriptorOutput, DescriptorWriter } from "./descriptors.js";
import type { InputFile } from "./input-wait.js";
import { checked, libc, O_CLOEXEC, pollNow } from "./libc.js";
import type { Wiring } from "./wiring.js";

const F_SETFL = 4;
const FIONREAD = 0x541b;

const ends = new Int32Array(2);
const unread = new Int32Array(1);

class PipeInput extends DescriptorWriter implements Input, InputFile {
  override get open(): boolean {
    return super.open && !pollNow(this.fd).broken;
  }

  send(data: Buffer): Promise<boolean> {
    return writeAll(this, data);
  }

  async end(): Promise<void> {
    this.close();
  }

  hasUnread(): boolean {
    return libc.ioctl(this.fd, FIONREAD, unread) === 0 && unread[0] !== 0;
  }

  identity(): Stats {
    return fstatSync(this.fd);
  }
}

/** Real pipes, on which `/dev/stderr` can be opened. One for both streams keeps their true order. */
export function wirePipes(io: Extract<Io, { kind: "pipes" }>, own: (fd: number) => number): Wiring {
  const pipe = (): { read: number; write: number } => {
    checked("pipe2", libc.pipe2(ends, O_CLOEXEC));
    return { read: own(ends[0] as number), write: own(ends[1] as number) };
  };
  const stdin = io.stdin === "open" ? pipe() : undefined;
  const stdout = pipe();
  const stderr = io.streams === "separate" ? pipe() : stdout;
  return {
    stdio: [stdin?.read ?? "/dev/null", stdout.write, stderr.write],
    connect() {
      const outputs = [...new Set([stdout, stderr])].map(({ read, write }) => {
        libc.close(write);
        return new DescriptorOutput(read);
      });
      if (!stdin) return { outputs };
      libc.close(stdin.read);
      libc.fcntl(stdin.write, F_SETFL, constants.O_NONBLOCK);
      const input = new PipeInput(stdin.write);
      return { outputs, input, inputFile: input };
    },
  };
}
