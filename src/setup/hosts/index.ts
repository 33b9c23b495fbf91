import type { Host } from "../host.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import { cursor } from "./cursor.js";
import { gemini } from "./gemini.js";
import { opencode } from "./opencode.js";
import { pi } from "./pi.js";
import { vscode } from "./vscode.js";

export const hosts: readonly Host[] = [claude, codex, gemini, opencode, pi, cursor, vscode];
