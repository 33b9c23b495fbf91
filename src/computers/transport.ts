import { Duplex } from "node:stream";
import type { Backend, Child, Exit } from "../process/backend.js";
import { newMark } from "../process/mark.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import { KIB } from "../protocol/limits.js";
import { packageFile, packageVersion } from "../protocol/package.js";
import { shellQuote } from "../protocol/quote.js";
import { type Caller, PROTOCOL_VERSION } from "../protocol/session.js";
import { createRedactor } from "../secrets/redactor.js";
import type { CommandComputer, SshComputer } from "../settings/settings.js";
import { cleanText } from "../text/clean.js";
import { BANNER } from "./wire.js";

const KEPT_CHARS = KIB;
const PIECE_BYTES = 64 * KIB;
/** How long a transport has to end by itself once its input is closed. */
const GRACE_MS = 1000;
/** A shell's codes for a program that it cannot find or run, and Hawser's own for a command that it lacks. */
const NO_BRIDGE_CODES = [125, 126, 127];

/** Hawser is on no registry, so a package of its name there could be anyone's. This installs the very copy that runs here. */
export function installHint(): string {
  const pack = `tar czf hawser.tgz -C ${shellQuote(packageFile("."))} ./package.json ./dist`;
  return `It needs Node 20 or later and Hawser ${packageVersion()}. Run \`${pack}\` here, copy the file over, and run \`npm install -g ./hawser.tgz\` there. If Hawser is installed off the PATH, name it in the computer's settings.`;
}

export function argvOf(computer: SshComputer | CommandComputer): string[] {
  if ("command" in computer) return computer.command;
  const { ssh, args = [], hawser = "hawser" } = computer;
  // The first value of an option wins, so the user's come first. Nobody is there to answer a prompt.
  return ["ssh", ...args, "-T", "-o", "BatchMode=yes", "--", ssh, `${hawser} bridge`];
}

/** A command that ends in `hawser bridge`, as a stream of the bytes that follow the banner. */
export class Transport extends Duplex {
  /** Resolves once the bridge has spoken. */
  readonly ready: Promise<void>;
  /** Called at each sign that the far side lives. */
  onLife: () => void = () => {};
  readonly #child: Child;
  #exited = false;

  constructor(backend: Backend, argv: string[], { cwd, env }: Caller) {
    super();
    const { promise, resolve, reject } = withResolvers();
    this.ready = promise;
    let greeting: string | undefined = "";
    let stderr = "";
    const greet = (text: string): void => {
      const match = BANNER.exec(text);
      greeting = match ? undefined : text.slice(-KEPT_CHARS);
      if (!match) return;
      if (Number(match[1]) !== PROTOCOL_VERSION) return void reject(incompatible(match));
      this.push(Buffer.from(text.slice(match.index + match[0].length), "latin1"));
      resolve();
    };

    const io = { kind: "pipes", stdin: "open", streams: "separate" } as const;
    try {
      this.#child = backend.launch(
        { argv, env, cwd: cwd || "/", io, mark: newMark() },
        {
          output: (chunk, stream) => {
            if (stream === "stderr") stderr = (stderr + chunk).slice(-KEPT_CHARS);
            else if (greeting !== undefined) greet(greeting + chunk.toString("latin1"));
            else this.#deliver(chunk);
          },
          exit: (exit) => {
            this.#exited = true;
            this.#child.close();
            this.push(null);
            if (greeting === undefined) return;
            reject(new Error(whyEnded(argv, exit, createRedactor({ env }).text(cleanText(stderr || greeting)))));
          },
        },
      );
    } catch (cause) {
      throw new Error(`${argv[0]} could not be started here: ${messageOf(cause)}`, { cause });
    }
  }

  override _read(): void {}

  /** It never reports an error, since a failed write does not prove that the far side got nothing. */
  override async _write(chunk: Buffer, _: unknown, done: () => void): Promise<void> {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      // An answer to a ping queues behind a large frame, whose progress shows just as well that the link is up.
      if ((await this.#child.write(chunk.subarray(at, at + PIECE_BYTES))) && at > 0) this.onLife();
    }
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#child.endInput();
    setTimeout(() => this.kill(), GRACE_MS);
    done(error);
  }

  /** Its process group alone: a keeper or a shared ssh connection that it started must live on. */
  kill(): void {
    try {
      if (!this.#exited) process.kill(-this.#child.pid, "SIGKILL");
    } catch {
      // It has just ended.
    }
  }

  #deliver(chunk: Buffer): void {
    this.onLife();
    if (!this.#exited) this.push(Buffer.from(chunk));
  }
}

function withResolvers(): { promise: Promise<void>; resolve(): void; reject(error: Error): void } {
  const settlers = {} as { resolve(): void; reject(error: Error): void };
  const promise = new Promise<void>((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
}

function incompatible([, protocol, version]: string[]): HawserError {
  const message = `Its Hawser ${version} speaks protocol ${protocol}, and this one speaks ${PROTOCOL_VERSION}. ${installHint()}`;
  return new HawserError("version_mismatch", message);
}

function whyEnded([program]: string[], exit: Exit, printed: string): string {
  const how = exit.signal === undefined ? `with code ${exit.code}` : `by ${exit.signal}`;
  const said = printed.trim() && `: ${printed.trim().replace(/\.$/, "")}`;
  const missing = (exit.signal === undefined && NO_BRIDGE_CODES.includes(exit.code)) || /not found/i.test(printed);
  return `${program} ended ${how} before a bridge answered${said}.${missing ? ` ${installHint()}` : ""}`;
}
