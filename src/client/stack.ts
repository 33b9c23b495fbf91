import { resolve } from "node:path";
import type { ServiceResult, StackResult } from "../protocol/results.js";
import { readStack } from "../services/stack/read.js";
import { findStackFile, select } from "../services/stack/stack.js";
import { type Driver, down, up } from "../services/stack/up.js";
import type { CallContext, Link } from "./link.js";

export interface StackParams {
  /** Default: all. */
  names?: string[];
  /** Default: the project's `hawser.yaml`, or else its `Procfile`. */
  file?: string;
  /** Told of each service as soon as its state is known. */
  onService?(result: ServiceResult): void;
}

export async function driveStack(
  way: "up" | "down",
  link: Link,
  { names = [], file, onService }: StackParams,
  context?: CallContext,
): Promise<StackResult> {
  const { cwd, project } = link.place;
  const stack = readStack(file === undefined ? findStackFile(cwd, project) : resolve(cwd, file));
  const driver: Driver = { call: (name, params) => link.call(name, params, context), onService };
  return { up, down }[way](select(stack, names, way === "up"), driver);
}
