import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { Environment } from "../process/backend.js";

const IN_HOME = [
  ...[".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".vault-token", ".local/share/keyrings"],
  ...[".aws", ".azure", ".kube", ".docker", ".oci", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json"],
  ...[".pgpass", ".my.cnf", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml"],
  ...[".cache/huggingface/token", ".bash_history", ".zsh_history", ".mozilla"],
  ...[".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".gemini/.env"],
  ...[".local/share/opencode/auth.json", ".pi/agent/auth.json"],
];

const IN_CONFIG = [
  ...["gh", "glab-cli", "hub", "git/credentials", "github-copilot", "gcloud", "doctl", "op", "sops/age"],
  ...["rclone", "containers/auth.json", "composer/auth.json", "google-chrome", "chromium"],
];

const NAMED_BY = [
  ...["KUBECONFIG", "GNUPGHOME", "DOCKER_CONFIG", "GH_CONFIG_DIR", "NETRC", "PGPASSFILE"],
  ...["AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"],
];

/** These name the user's registries too. Hidden whole, they would send an install to the public one. */
const REGISTRY_SETTINGS = [".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pip/pip.conf", ".pip/pip.conf"];
const CREDENTIAL_LINE = /^.*(_auth|_authToken|_password|npmAuthToken|npmAuthIdent|\bkey)"?[ \t]*[=:" ].*$/gim;
const URL_LOGIN = /(?<=:\/\/)[^/\s]+@/g;

/** Where credentials are usually kept. The paths need not exist. */
export function credentialPaths(homes: string[], env: Environment): string[] {
  const configs = [...homes.map((home) => join(home, ".config")), env.XDG_CONFIG_HOME ?? ""];
  return [
    ...homes.flatMap((home) => IN_HOME.map((path) => join(home, path))),
    ...configs.flatMap((config) => IN_CONFIG.map((path) => join(config, path))),
    ...NAMED_BY.flatMap((name) => env[name]?.split(delimiter) ?? []),
  ].filter(isAbsolute);
}

/** The package managers' settings that hold credentials, each with a copy that has none, if that can be kept. */
export function registrySettings(homes: string[], stateDir: string): { path: string; substitute?: string }[] {
  return homes
    .flatMap((home) => REGISTRY_SETTINGS.map((name) => join(home, name)))
    .filter(existsSync)
    .flatMap((path) => {
      try {
        const text = readFileSync(path, "utf8");
        const harmless = text.replace(CREDENTIAL_LINE, "").replace(URL_LOGIN, "");
        return harmless === text ? [] : [{ path, substitute: keepCopy(harmless, stateDir) }];
      } catch {
        return [{ path }];
      }
    });
}

function keepCopy(text: string, stateDir: string): string {
  const copy = join(stateDir, "sandbox", createHash("sha256").update(text).digest("hex"));
  if (existsSync(copy)) return copy;
  mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
  const draft = `${copy}.${randomUUID()}`;
  writeFileSync(draft, text, { mode: 0o600 });
  renameSync(draft, copy);
  return copy;
}

/** A socket takes connections on a read-only mount too, and what listens there acts outside the sandbox. */
export function listeningSockets(): string[] {
  const table = existsSync("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8") : "";
  return [...new Set(table.match(/(?<=^\S+( +\w+){6} )\/.*/gm))];
}
