// One command of a host's shell tool, as a job: its input, signals and end pass through, and its output within a budget.
import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { isatty } from "node:tty";
import { isNullDevice, relayInput, relayKeys, terminalSize } from "../cli/relay.js";
import { createLink } from "../client/create-link.js";
import type { Link } from "../client/link.js";
import { sharesOutput } from "../process/own-output.js";
import { type ErrorCode, isHawserError, messageOf } from "../protocol/errors.js";
import type { Item, Params } from "../protocol/operations.js";
import type { JobResult, Origin } from "../protocol/results.js";
import { markersIn } from "../secrets/markers.js";
import type { Settings } from "../settings/settings.js";
import type { HostShell } from "../setup/host.js";
import { BudgetedOutput, type Stream } from "./output.js";
import { announcement, footer, remark } from "./remarks.js";

export type Ending = number | NodeJS.Signals | undefined;

/** Hawser could not take the command, and it is certain that nothing ran. */
export class NotStarted extends Error {}

const KEEPER_ANSWERS_WITHIN_MS = 1500;
const FORWARDED_SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGUSR1", "SIGUSR2"] as const;
/** The longest that any host gives a command to end. */
const GRACE_SEC = 3;
/** What a plain shell would not have minded. Each comes before a launch. */
const CANNOT_TAKE: ErrorCode[] = ["invalid_params", "invalid_workdir", "limit_exceeded", "store_failed"];

export async function intercept(host: string, shell: HostShell, argv: string[]): Promise<Ending> {
  const terminal = [0, 1, 2].every(isatty) ? await takeTerminal() : undefined;
  const script = argv.at(-1) ?? "";
  const { command = script, report } = shell.unwrap?.(script) ?? {};
  const io = terminal
    ? { pty: true, ...terminal }
    : { streams: sharesOutput() ? ("merged" as const) : ("separate" as const), feeds: !isNullDevice(0) };
  const link = createLink({}, "cli");
  const { sandbox } = await chooseRuntime(link, shell);
  const reachable = sandbox && report ? [reserve(report)] : undefined;
  return new Interception(link, host, shell, { argv, command, reachable, ...io }).run();
}

/** A sandbox can only let through a file that exists. One that stays empty would be a false report. */
function reserve(file: string): string {
  if (existsSync(file)) return file;
  writeFileSync(file, "", { flag: "wx", mode: 0o600 });
  process.on("exit", () => statSync(file, { throwIfNoEntry: false })?.size === 0 && rmSync(file));
  return file;
}

/** The job's own terminal echoes, edits and translates, so this one must do none of that again. */
async function takeTerminal(): Promise<{ cols: number; rows: number }> {
  const { spawnSync } = await import("node:child_process");
  // Node's raw mode would still turn each LF into CRLF. Node restores the terminal as it exits.
  spawnSync("/bin/stty", ["raw", "-echo", "-iexten"], { stdio: ["inherit", "ignore", "ignore"] });
  return terminalSize() ?? { cols: 80, rows: 24 };
}

/** Settled before the command is sent, so that it can never run twice. Gives the settings in force. */
async function chooseRuntime(link: Link, shell: HostShell): Promise<Settings> {
  const answer = shell.isSandboxed?.(process.env) ? "the host's sandbox is on" : await settingsOrFault(link);
  if (typeof answer !== "string") return answer;
  link.bypassKeeper({ cause: answer, remedy: "" });
  return link.open().catch((error) => {
    throw isHawserError(error) && error.code === "invalid_settings" ? error : new NotStarted(messageOf(error));
  });
}

function settingsOrFault(link: Link): Promise<Settings | string> {
  return new Promise((resolve) => {
    setTimeout(resolve, KEEPER_ANSWERS_WITHIN_MS, "the keeper does not answer");
    link.open().catch(messageOf).then(resolve);
  });
}

class Interception {
  readonly #link: Link;
  readonly #params: Params<"intercept">;
  readonly #origin: Origin;
  readonly #output: BudgetedOutput;
  #jobId: string | undefined;
  /** The job's id, where it has a log that `hawser log` can find. */
  #logId: string | undefined;
  #marked = false;

  constructor(link: Link, host: string, shell: HostShell, params: Params<"intercept">) {
    this.#link = link;
    this.#params = params;
    this.#origin = { agentId: host, conversationId: shell.conversation(process.env) || undefined };
    const outlet = { write: this.#write.bind(this), announcement: () => announcement(this.#logId) };
    this.#output = new BudgetedOutput(shell.cut, outlet, params.cols);
  }

  async run(): Promise<Ending> {
    const result = await this.#launch();
    const { jobId, exitCode, signal } = result;
    if (result.exitReason === "launch-error") throw new NotStarted(result.note);
    if (result.direct) this.#link.bypassKeeper({ cause: "the command ran without one", remedy: "" });
    const digested = await this.#output.finish(exitCode === 0, (offset, maxBytes) =>
      // The command's own exit code matters more than its digest.
      this.#link
        .call("digest", { jobId, offset, maxBytes })
        .catch((error) => ({ output: remark(messageOf(error)), isDocument: false })),
    );
    this.#output.say(
      digested ? "stdout" : "stderr",
      footer(result, { digested, marked: this.#marked, logId: this.#logId, argv: this.#params.argv }),
    );
    return (signal as NodeJS.Signals | undefined) ?? exitCode;
  }

  async #launch(): Promise<JobResult> {
    const launch = (): Promise<JobResult> =>
      this.#link.call("intercept", this.#params, this.#origin, (item) => this.#receive(item));
    try {
      return await launch().catch((error) => {
        if (error.code !== "version_mismatch" || this.#jobId) throw error;
        this.#link.bypassKeeper({ cause: "the running keeper is of an older version", remedy: "" });
        return launch();
      });
    } catch (error) {
      if (this.#jobId) await this.#output.flush();
      else if (isHawserError(error) && CANNOT_TAKE.includes(error.code)) throw new NotStarted(error.message);
      throw error;
    }
  }

  #receive(item: Item): void {
    if (item.kind === "bytes") this.#output.push(item.stream, item.bytes);
    if (item.kind !== "started") return;
    const { jobId, unlogged } = item;
    this.#jobId = jobId;
    this.#logId = unlogged ? undefined : jobId;
    for (const signal of FORWARDED_SIGNALS) process.on(signal, () => this.#kill({ signal }));
    process.on("SIGTERM", () => {
      this.#kill({ graceSec: GRACE_SEC });
      void this.#output.flush();
    });
    if (this.#params.pty) relayKeys(this.#link, jobId, { onTyped: () => this.#output.typed() });
    else if (this.#params.feeds) relayInput(this.#link, jobId).catch(() => {});
  }

  #write(stream: Stream, bytes: Buffer): void {
    const target = process[stream];
    // The host no longer reads, which the command would have learnt by this signal.
    if (target.listenerCount("error") === 0) target.on("error", () => this.#kill({ signal: "SIGPIPE" }));
    target.write(bytes);
    this.#marked ||= markersIn(bytes.toString()).length > 0;
  }

  /** Should the job be gone, its own call tells that. */
  #kill(how: Pick<Params<"kill">, "signal" | "graceSec">): void {
    if (this.#jobId) this.#link.call("kill", { jobId: this.#jobId, waitMs: 0, ...how }).catch(() => {});
  }
}
