import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { confinement, ownAttributes } from "../protocol/attributes.js";
import { HawserError } from "../protocol/errors.js";
import { keeperProgram, packageVersion } from "../protocol/package.js";
import type { IncomingCall } from "../protocol/peer.js";
import { type Interface, type Opening, PROTOCOL_VERSION } from "../protocol/session.js";
import { findSettingsFile, resolveFrom } from "../protocol/state-dir.js";
import type { Approve, CustomSandbox, HostMirror, MirrorEntry, Sandbox, Settings } from "../settings/settings.js";
import { currentCaller } from "./caller.js";
import { dialOrStart } from "./dial.js";
import { Link } from "./link.js";
import { type Location, locate } from "./locate.js";

export interface LinkSettings extends Location, Omit<Settings, "sandbox" | "mirror"> {
  /** A private keeper that keeps no records, and ends with this process. */
  ephemeral?: boolean;
  /** Asked when the policy says to ask. */
  approve?: Approve;
  sandbox?: Sandbox;
  mirror?: Settings["mirror"] | HostMirror;
}

/** A link that connects on first use. */
export function createLink(
  options: LinkSettings,
  via: Interface,
  more: Pick<Opening, "readersEndWith"> = {},
  dial = dialOrStart,
): Link {
  const { stateDir: _, scope: __, config, root, ephemeral, approve, sandbox, mirror, ...rest } = options;
  const host = isHostMirror(mirror) ? mirror : undefined;
  const settings = mirror === undefined || isHostMirror(mirror) ? rest : { ...rest, mirror: anchored(mirror) };
  const { stateDir, settingsFile, ...place } = locate(options);
  const custom = sandbox && "prepare" in sandbox ? sandbox : undefined;
  const defaultDirectory = root && resolve(root);
  // A private keeper has a directory of its own, and the user's policy holds there too.
  const sharedFile = ephemeral && !settingsFile ? findSettingsFile(stateDir) : undefined;

  return new Link({
    stateDir,
    dial: () => dial(ephemeral ? mkdtempSync(join(tmpdir(), "hawser-")) : stateDir, ephemeral),
    opening: {
      ...place,
      ...more,
      protocol: PROTOCOL_VERSION,
      version: packageVersion(),
      interface: via,
      keeperProgram: keeperProgram(),
      confinement: confinement(),
      pid: process.pid,
      attributes: ownAttributes(),
      settingsFile: settingsFile ?? sharedFile,
      settings: custom ? settings : { ...settings, sandbox },
      callbacks: {
        approve: approve !== undefined,
        mirror: host !== undefined,
        sandbox: custom && { name: custom.name, finalize: custom.finalize !== undefined },
      },
    },
    serve: (call) => (call.name === "mirror" && host ? writeEntry(host, call) : callBack(call, approve, custom)),
    caller: () => currentCaller(defaultDirectory),
  });
}

function isHostMirror(mirror: LinkSettings["mirror"]): mirror is HostMirror {
  return typeof (mirror as HostMirror | undefined)?.write === "function";
}

/** The keeper has no directory of its own to resolve a relative path against. */
function anchored(mirror: { dir?: string }): { dir?: string } {
  return mirror?.dir && typeof mirror.dir === "string" ? { ...mirror, dir: resolveFrom(".", mirror.dir) } : mirror;
}

async function writeEntry(mirror: HostMirror, { params }: IncomingCall): Promise<void> {
  const { base64, ...entry } = params as Omit<MirrorEntry, "bytes"> & { base64: string };
  await mirror.write({ ...entry, bytes: Buffer.from(base64, "base64") });
}

async function callBack({ name, params }: IncomingCall, approve?: Approve, sandbox?: CustomSandbox): Promise<unknown> {
  if (name === "approve" && approve) return approve(params as never);
  if (name === "prepare" && sandbox) return sandbox.prepare(params as never);
  if (name === "finalize" && sandbox) return void (await sandbox.finalize?.(params as never));
  throw new HawserError("protocol_error", `This host has no "${name}" to call.`);
}
