import type { Streams } from "../child.js";
import type { Role } from "./descriptors.js";
import type { InputFile } from "./input-wait.js";
import type { Stdio } from "./spawn.js";

/** The descriptors of a launch that has yet to happen. */
export interface Wiring {
  stdio: Stdio;
  terminalPath?: string;
  /** Once the child has its ends: closes our copies of them, and gives the rest. */
  connect(): Map<Role, number>;
}

export interface LinuxStreams extends Streams {
  inputFile?: InputFile;
}
