import { askNomad } from "../../computers/nomad-api.js";
import { messageOf } from "../../protocol/errors.js";
import type { Params, Result } from "../../protocol/operations.js";
import type { Call } from "../call.js";
import { definitionOf } from "./intent.js";

/** Reaches a computer, and says what answers there. It runs no job. */
export async function reach({ computer }: Params<"reach">, call: Call): Promise<Result<"reach">> {
  const { keeper, session, signal } = call;
  const definition = definitionOf(computer, call);
  keeper.admitLaunch(session);
  const { channel } = keeper.computers.placeOf(computer, definition, "");
  if ("nomad" in definition) {
    const { address = "", region = "" } = definition.nomad;
    const env = { ...session.caller.env, NOMAD_ADDR: address, NOMAD_REGION: region };
    const { value: nodes = [] } = await askNomad<{ Status: string }[]>(env, "nodes").catch((error) =>
      Promise.reject(channel.unreachable(messageOf(error))),
    );
    const ready = nodes.filter(({ Status }) => Status === "ready").length;
    return { found: `Nomad at ${address}, ${ready} of ${nodes.length} nodes ready` };
  }
  channel.lend(session.caller);
  const { version, backend, stateDir } = (await channel.connect(signal)).status;
  return { found: `Hawser ${version}, ${backend} back end, state in ${stateDir}` };
}
