import { findProgram } from "../process/find-program.js";
import { HawserError } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";
import { realPathOf } from "../protocol/real-path.js";
import { resolveFrom } from "../protocol/state-dir.js";

/** This copy of Hawser, by absolute paths, since a host's PATH may lead to no Node or to another. */
export interface Installation {
  node: string;
  cli: string;
  shim: string;
  skill: string;
  bash: string;
  /** The user's own `HAWSER_…` variables. A host that strips them would lose a policy that way. */
  variables: Record<string, string>;
}

export function thisInstallation(env: NodeJS.ProcessEnv): Installation {
  const bash = findProgram("bash", `/bin:/usr/bin:${env.PATH}`, "/");
  if (!bash) throw new HawserError("unsupported", "Setting up a host needs bash, and there is none on the PATH.");
  const { HAWSER_HOME, HAWSER_CONFIG, HAWSER_SCOPE, HAWSER_BACKEND } = env;
  const variables = {
    HAWSER_HOME: HAWSER_HOME && resolveFrom(".", HAWSER_HOME),
    HAWSER_CONFIG: HAWSER_CONFIG && resolveFrom(".", HAWSER_CONFIG),
    HAWSER_SCOPE,
    HAWSER_BACKEND,
  };
  return {
    node: lastingPathOf(process.execPath),
    cli: packageFile("dist/cli/hawser.cjs"),
    shim: packageFile("dist/shim/shim.cjs"),
    skill: packageFile("SKILL.md"),
    bash,
    variables: Object.fromEntries(Object.entries(variables).filter((entry): entry is [string, string] => !!entry[1])),
  };
}

/** Homebrew deletes a version's directory at each upgrade, and keeps a link to the current one. */
function lastingPathOf(program: string): string {
  const link = program.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/");
  return realPathOf(link) === program ? link : program;
}
