import type { DirectMode } from "../direct/direct.js";
import { directRecords } from "../protocol/direct-files.js";
import { HawserError, isHawserError } from "../protocol/errors.js";
import { type Item, type OperationName, operations, type Params, type Result } from "../protocol/operations.js";
import type { JobResult, Origin } from "../protocol/results.js";
import type { Caller, NoKeeper, WireContext } from "../protocol/session.js";
import type { Settings } from "../settings/settings.js";
import { type Outgoing, Reconnecting, type ReconnectingOptions } from "./reconnecting.js";

/** The second argument of every call. The ids become the record's `origin`. */
export interface CallContext extends Origin, Pick<WireContext, "observer" | "maxOutputBytes"> {
  signal?: AbortSignal;
}

interface Direct {
  mode: DirectMode;
  connection: Reconnecting;
}

/**
 * The way to run calls: through the keeper, or else in direct mode. A call goes direct only where it is certain that no
 * keeper has launched it: none could be reached, or it refused the launch for this caller's rights or limits.
 */
export class Link {
  readonly #options: ReconnectingOptions;
  readonly #keeper: Reconnecting;
  #direct: Promise<Direct> | undefined;
  /** The jobs that `run` has going in direct mode. */
  readonly #directJobs = new Set<unknown>();
  #noKeeper: NoKeeper | undefined;
  #forced: NoKeeper | undefined;

  constructor(options: ReconnectingOptions) {
    this.#options = options;
    this.#keeper = new Reconnecting(options);
  }

  /** Why the latest call or opening went to direct mode, if it did. */
  get noKeeper(): NoKeeper | undefined {
    return this.#noKeeper;
  }

  /** The directory that calls are made from now, and its project. */
  get place(): { cwd: string; project: string } {
    return { cwd: this.#options.caller().cwd, project: this.#options.opening.project };
  }

  /** Sends every later call to direct mode. */
  bypassKeeper(why: NoKeeper): void {
    this.#forced = why;
  }

  /** Connects, and gives the settings in force. */
  open(): Promise<Settings> {
    return this.#route((connection) => connection.open(), noKeeperIn);
  }

  call<Name extends OperationName>(
    name: Name,
    params: Params<Name>,
    { signal, observer, maxOutputBytes, fromTool, ...origin }: CallContext & { fromTool?: boolean } = {},
    onItem?: (item: Item) => unknown,
  ): Promise<Result<Name>> {
    const fault = Object.entries(params ?? {}).find(
      ([, value]) => typeof value === "number" && !Number.isFinite(value),
    );
    // JSON would turn it into null, which means absent.
    if (fault) return Promise.reject(new HawserError("invalid_params", `${fault[0]} must be finite, not ${fault[1]}.`));

    // Taken now, since the caller may change its directory or a variable before the call is sent.
    const caller: Caller | undefined = "launches" in operations[name] ? this.#options.caller() : undefined;
    const call: Outgoing = {
      name,
      params,
      context: { origin, caller, observer, maxOutputBytes, fromTool },
      signal,
      onItem,
    };
    const { jobId } = (params ?? {}) as { jobId?: unknown };
    const send = (connection: Reconnecting): Promise<Result<Name>> =>
      connection === this.#keeper ? connection.call(call) : this.#callDirect(connection, call);
    if (this.#direct && this.#directJobs.has(jobId)) return this.#direct.then(({ connection }) => send(connection));
    return this.#route(send, (error) => noKeeperIn(error) ?? this.#ranDirect(error, jobId));
  }

  async close(): Promise<void> {
    const direct = await this.#direct?.catch(() => undefined);
    await direct?.mode.close();
    await Promise.all([this.#keeper.close(), direct?.connection.close()]);
  }

  async #route<T>(
    work: (connection: Reconnecting) => Promise<T>,
    fallsBack: (error: HawserError) => NoKeeper | undefined,
  ): Promise<T> {
    let why = this.#forced;
    try {
      this.#noKeeper = undefined;
      if (!why) return await work(this.#keeper);
    } catch (error) {
      why = isHawserError(error) ? fallsBack(error) : undefined;
      if (!why) throw error;
    }
    this.#noKeeper = why;
    this.#direct ??= this.#startDirect(why);
    const { mode, connection } = await this.#direct;
    mode.notDurable = why;
    return work(connection);
  }

  async #startDirect(why: NoKeeper): Promise<Direct> {
    const { startDirectMode } = await import("../direct/direct.js");
    const mode = await startDirectMode(this.#options.stateDir, why);
    return { mode, connection: new Reconnecting({ ...this.#options, dial: async () => mode.connect() }) };
  }

  async #callDirect<T>(connection: Reconnecting, call: Outgoing): Promise<T> {
    let jobId: string | undefined;
    const onItem = (item: Item): unknown => {
      if (item.kind === "started") jobId = item.jobId;
      if (item.kind === "started") this.#directJobs.add(jobId);
      return call.onItem?.(item);
    };
    const result = await connection.call<T>({ ...call, onItem }).finally(() => this.#directJobs.delete(jobId));
    if ("launches" in operations[call.name]) (result as JobResult).direct = true;
    return result;
  }

  /** A keeper knows nothing of the jobs of direct mode, whose files may be here all the same. */
  #ranDirect({ code }: HawserError, jobId: unknown): NoKeeper | undefined {
    const found = code === "job_not_found" && jobId && directRecords(this.#options.stateDir, String(jobId)).length > 0;
    return found ? { cause: "the keeper has no such job", remedy: "" } : undefined;
  }
}

function noKeeperIn({ details }: HawserError): NoKeeper | undefined {
  return (details as { noKeeper?: NoKeeper } | undefined)?.noKeeper;
}
