import { type ExecFileException, execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../process/find-program.js";
import { isSecretName } from "../secrets/secret-names.js";
import type { WorkspaceSandbox } from "../settings/settings.js";
import type { GuardedLaunch, Launch } from "./launch.js";
import { cacheVariables } from "./workspace-caches.js";
import { explainDenials } from "./workspace-denials.js";
import { layoutOf } from "./workspace-layout.js";
import { isWithin, mountArguments } from "./workspace-mounts.js";

const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";
const ISOLATION = ["--unshare-all", "--cap-drop", "ALL"];
/** Bubblewrap would die of these in place of the command, which may want to handle them. */
const SIGNALS = "HUP,INT,QUIT,TERM,USR1,USR2";
/** The C library acts on these as a program starts, so they may be set only once the sandbox stands. */
const LOADER_VARIABLE = /^(LD_|MALLOC_|GCONV_PATH$|GLIBC_TUNABLES$|LOCPATH$|NLSPATH$)/;
const TRIAL_MS = 10_000;

export async function confineToWorkspace(launch: Launch, sandbox: WorkspaceSandbox): Promise<GuardedLaunch> {
  const { network = false, passEnv = [] } = sandbox;
  const layout = layoutOf(launch, sandbox);
  const roots = layout.rules.filter(({ access }) => access === "write").map(({ path }) => path);
  const bwrap = findHelper("bwrap", "bubblewrap", launch, roots);
  const env = findHelper("env", "coreutils", launch, roots);
  const isolation = [env, `--ignore-signal=${SIGNALS}`, bwrap, ...ISOLATION, ...(network ? ["--share-net"] : [])];
  const mounts = [...mountArguments(layout.rules), "--chdir", layout.cwd];
  const wrapper = [...isolation, ...mounts, "--", env, `--default-signal=${SIGNALS}`];
  await tryOnce(isolation.join(" "), wrapper);
  if (launch.argv[0]?.includes("=")) {
    throw new Error("it cannot start a program with `=` in its path, except from a shell.");
  }

  const withheld = Object.keys(launch.env).filter(
    (name) => isSecretName(name) && !Object.hasOwn(launch.explicitEnv, name) && !passEnv.includes(name),
  );
  const variables = Object.entries({ ...launch.env, ...cacheVariables(launch, layout), TMPDIR: "/tmp" }).filter(
    ([name]) => !withheld.includes(name),
  );
  const late = variables.filter(([name]) => LOADER_VARIABLE.test(name)).map((variable) => variable.join("="));
  const words = [...late, ...launch.argv];
  const inner = launch.command === undefined ? { args: ["--", ...words], variables: [] } : throughVariables(words);
  return {
    argv: [...wrapper, ...inner.args],
    env: Object.fromEntries([...variables.filter(([name]) => !LOADER_VARIABLE.test(name)), ...inner.variables]),
    cwd: launch.cwd,
    explain: (output) => explainDenials(output, { ...layout, network, withheld }),
  };
}

/**
 * Bubblewrap stays as process 1, where `pgrep -f` would find a script in its arguments. So the words come in variables,
 * which the `env` inside turns back into arguments and unsets.
 */
function throughVariables(words: string[]): { args: string[]; variables: [string, string][] } {
  const variables = words.map((word, index): [string, string] => [`HAWSER_WORD_${index}`, word]);
  const names = variables.map(([name]) => name);
  const split = [...names.map((name) => `-u ${name}`), "--", ...names.map((name) => `"\${${name}}"`)];
  return { args: ["-S", split.join(" ")], variables };
}

/** These run outside the sandbox, so they never come from a place that a command could have chosen or written. */
function findHelper(name: string, source: string, { env, explicitEnv }: Launch, roots: string[]): string {
  const path = "PATH" in explicitEnv ? SYSTEM_PATH : (env.PATH ?? SYSTEM_PATH);
  const isTrusted = (file: string): boolean => !roots.some((root) => isWithin(file, root));
  for (const directory of path.split(delimiter).filter(isAbsolute)) {
    const file = findProgram(name, directory, "/");
    if (file && [file, realpathSync(directory), realpathSync(file)].every(isTrusted)) return file;
  }
  throw new Error(`it needs Linux and \`${name}\` on PATH, outside the project. Install ${source}.`);
}

const working = new Set<string>();

/** Bubblewrap's own failure would pass for the command's exit code 1, so it is tried first with no command. */
async function tryOnce(setup: string, [program = "", ...args]: string[]): Promise<void> {
  if (working.has(setup)) return;
  try {
    await promisify(execFile)(program, args, { env: {}, cwd: "/", timeout: TRIAL_MS, killSignal: "SIGKILL" });
  } catch (error) {
    const { stderr = "", signal, code } = error as ExecFileException;
    const cause = stderr.trim() || `bubblewrap ended with ${signal ?? `code ${code}`}`;
    throw new Error(`${cause}. It needs user namespaces, which containers and AppArmor can forbid.`);
  }
  working.add(setup);
}
