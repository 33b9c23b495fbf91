import { existsSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { HawserError } from "../protocol/errors.js";
import { packageVersion } from "../protocol/package.js";
import type { IncomingCall } from "../protocol/peer.js";
import { confinement, type Interface, PROTOCOL_VERSION } from "../protocol/session.js";
import type { Approve, CustomSandbox, Sandbox, Settings } from "../protocol/settings.js";
import { settingsFileIn } from "../protocol/state-dir.js";
import { dialOrStart } from "./dial.js";
import { Link } from "./link.js";
import { currentDirectory, type Location, locate } from "./locate.js";

export interface LinkSettings extends Location, Omit<Settings, "sandbox"> {
  /** A private keeper that keeps no records, and ends with this process. */
  ephemeral?: boolean;
  /** Asked when the policy says to ask. */
  approve?: Approve;
  sandbox?: Sandbox;
}

/** A link that connects on first use. */
export function createLink(options: LinkSettings, via: Interface): Link {
  const { stateDir: _, scope: __, config, root, ephemeral, approve, sandbox, ...settings } = options;
  const { stateDir, settingsFile, ...place } = locate(options);
  const custom = sandbox && "prepare" in sandbox ? sandbox : undefined;
  const defaultDirectory = root && resolve(root);
  // A private keeper has a directory of its own, and the user's policy holds there too.
  const sharedFile = ephemeral && existsSync(settingsFileIn(stateDir)) ? settingsFileIn(stateDir) : undefined;

  return new Link({
    dial: () => dialOrStart(ephemeral ? mkdtempSync(join(tmpdir(), "hawser-")) : stateDir, ephemeral),
    opening: {
      ...place,
      protocol: PROTOCOL_VERSION,
      version: packageVersion(),
      interface: via,
      confinement: confinement(),
      settingsFile: settingsFile ?? sharedFile,
      settings: custom ? settings : { ...settings, sandbox },
      callbacks: {
        approve: approve !== undefined,
        sandbox: custom && { name: custom.name, finalize: custom.finalize !== undefined },
      },
    },
    serve: (call) => callBack(call, approve, custom),
    caller: () => ({
      cwd: defaultDirectory || currentDirectory(),
      env: process.env as Record<string, string>,
      umask: process.umask(),
    }),
  });
}

async function callBack({ name, params }: IncomingCall, approve?: Approve, sandbox?: CustomSandbox): Promise<unknown> {
  if (name === "approve" && approve) return approve(params as never);
  if (name === "prepare" && sandbox) return sandbox.prepare(params as never);
  if (name === "finalize" && sandbox) return void (await sandbox.finalize?.(params as never));
  throw new HawserError("protocol_error", `This host has no "${name}" to call.`);
}
