// Whether this keeper can run a job as its caller would have. Where it cannot, it retires if it is idle. Otherwise
// it refuses with `confinement_mismatch`, before anything is recorded, and the client runs the command in direct mode.
import { type Call, callerOf, type Fit, type LaunchParams } from "../operations/call.js";
import { confinement, ownAttributes } from "../protocol/attributes.js";
import { HawserError } from "../protocol/errors.js";
import type { Caller } from "../protocol/session.js";
import { type LimitsPlan, planLimits } from "./limits.js";
import { differenceInRights, isMoreConfined, type Rights } from "./rights.js";

const REMEDY = "Set HAWSER_HOME to a state directory of your own, or run it where the keeper was started.";

export class CallerFit {
  readonly #own: Rights = { confinement: confinement(), attributes: ownAttributes() };
  readonly #plans = new WeakMap<Caller, LimitsPlan>();
  /** Leaves if the keeper is idle, and then throws. */
  readonly #retireIfIdle: () => void;

  constructor(retireIfIdle: () => void) {
    this.#retireIfIdle = retireIfIdle;
  }

  forLaunch(call: Call, params: LaunchParams): Fit {
    const caller = callerOf(call);
    const rights = { confinement: call.session.opening.confinement, attributes: caller.attributes };
    const difference = differenceInRights(rights, this.#own);
    if (difference) {
      // A confined caller never takes the keeper from those who are not.
      if (!isMoreConfined(rights, this.#own)) this.#retireIfIdle();
      throw mismatch(`the running keeper has other ${difference} than this caller`);
    }
    if (params.computer !== undefined) return {};

    const { wrapper, shortfalls } = this.#limitsFor(caller);
    const fit = { wrapper: wrapper.length > 0 ? wrapper : undefined };
    if (shortfalls.length === 0) return fit;
    const lacks = shortfalls.join(", ");
    this.#retireIfIdle();
    if (!needsKeeper(params)) throw mismatch(`a job of the running keeper would have ${lacks}`);
    return { ...fit, note: `Unlike its caller it has ${lacks}, as its keeper does.` };
  }

  hasSameRights(rights: Rights): boolean {
    return differenceInRights(rights, this.#own) === undefined;
  }

  /** Input or a signal would let a confined caller act with a job's rights. */
  checkMayChange(rights: Rights): void {
    const difference = differenceInRights(rights, this.#own);
    if (!difference || (isMoreConfined(this.#own, rights) && !isMoreConfined(rights, this.#own))) return;
    const message = `The keeper has other ${difference} than this caller, so this caller may read its jobs but not change them. Do it where the keeper was started.`;
    throw new HawserError("confinement_mismatch", message);
  }

  #limitsFor(caller: Caller): LimitsPlan {
    const { attributes } = caller;
    if (!attributes) return { wrapper: [], shortfalls: [] };
    const plan = this.#plans.get(caller) ?? planLimits(ownAttributes(), attributes);
    this.#plans.set(caller, plan);
    return plan;
  }
}

/** Direct mode would refuse it, or kill it at its first prompt. */
function needsKeeper({ background, shell, key, pty, wrapped }: LaunchParams): boolean {
  return Boolean(background || shell !== undefined || key !== undefined || (pty && !wrapped));
}

function mismatch(cause: string): HawserError {
  const details = { noKeeper: { cause, remedy: REMEDY } };
  return new HawserError("confinement_mismatch", `Nothing was run: ${cause}. ${REMEDY}`, { details });
}
