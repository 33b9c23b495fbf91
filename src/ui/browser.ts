import { spawn } from "node:child_process";

/** Opens the address where there is a desktop. If that fails, the person still has the printed one. */
export function openInBrowser(address: string): void {
  const { DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  const isMac = process.platform === "darwin";
  if (isMac ? SSH_CONNECTION : !(DISPLAY || WAYLAND_DISPLAY)) return;
  spawn(isMac ? "open" : "xdg-open", [address], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
