import { type Call, callerOf } from "../operations/call.js";
import { messageOf } from "../protocol/errors.js";
import type { Params, Result } from "../protocol/operations.js";
import type { Computers } from "./computers.js";
import { definitionOf } from "./intent.js";
import { askNomad } from "./nomad-api.js";

/** Reaches a computer, and says what answers there. It runs no job. */
export async function reach(computers: Computers, { computer }: Params<"reach">, call: Call): Promise<Result<"reach">> {
  const caller = callerOf(call);
  const definition = definitionOf(computer, call);
  call.runtime.admitLaunch(call, { computer });
  const { channel } = computers.placeOf(computer, definition, "");
  if ("nomad" in definition) {
    const { address = "", region = "" } = definition.nomad;
    const env = { ...caller.env, NOMAD_ADDR: address, NOMAD_REGION: region };
    const { value: nodes = [] } = await askNomad<{ Status: string }[]>(env, "nodes").catch((error) =>
      Promise.reject(channel.unreachable(messageOf(error))),
    );
    const ready = nodes.filter(({ Status }) => Status === "ready").length;
    return { found: `Nomad at ${address}, ${ready} of ${nodes.length} nodes ready` };
  }
  channel.useCaller(caller);
  const { version, backend, stateDir } = (await channel.connect(call.signal)).status;
  return { found: `Hawser ${version}, ${backend} back end, state in ${stateDir}` };
}
