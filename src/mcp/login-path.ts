import { spawn } from "node:child_process";
import { homedir, userInfo } from "node:os";
import { delimiter, isAbsolute, relative } from "node:path";

const LIMIT_MS = 3000;
/** What the system and its package managers put on every session's PATH. */
const SYSTEM_DIRECTORY = /^(\/(s?bin|usr|snap|var\/(lib|run)|opt\/(homebrew|local|X11)|System|Library)(\/|$)|$)/;
/** What a stock ~/.profile and the desktop add, within the home directory. */
const PROFILE_DIRECTORY = /^(bin|\.local\/bin|\.cargo\/bin|\.local\/share\/flatpak\/exports\/bin)$/;
const MARKER = "hawser-login-path";

/** Gives a process that a graphical launcher started, with only the stock directories, the user's own PATH. */
export async function extendBarePath(): Promise<void> {
  const current = (process.env.PATH ?? "").split(delimiter);
  if (!current.every(isStock)) return;
  const login = await loginPath().catch(() => undefined);
  if (login)
    process.env.PATH = [...new Set([...login.split(delimiter), ...current])].filter(isAbsolute).join(delimiter);
}

function isStock(directory: string): boolean {
  return SYSTEM_DIRECTORY.test(directory) || PROFILE_DIRECTORY.test(relative(homedir(), directory));
}

async function loginPath(): Promise<string | undefined> {
  // Interactive too, because version managers set themselves up in ~/.bashrc and ~/.zshrc. Those may print anything.
  const script = `echo ${MARKER}; /usr/bin/printenv PATH`;
  const shell = spawn(process.env.SHELL || userInfo().shell || "/bin/sh", ["-l", "-i", "-c", script], {
    stdio: ["ignore", "pipe", "ignore"],
    detached: true,
  });
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      let output = "";
      shell.stdout.setEncoding("utf8").on("data", (text: string) => {
        output = (output + text).slice(-100_000);
        const path = new RegExp(`${MARKER}\n(.*)\n`).exec(output)?.[1];
        if (path !== undefined) resolve(path);
      });
      shell.on("error", reject).on("close", () => resolve(undefined));
      timer = setTimeout(() => {
        if (shell.pid && shell.exitCode === null && shell.signalCode === null) process.kill(-shell.pid, "SIGKILL");
        resolve(undefined);
      }, LIMIT_MS);
    });
  } finally {
    clearTimeout(timer);
    shell.stdout.destroy();
    shell.unref();
  }
}
