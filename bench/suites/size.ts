import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../../dist/protocol/package.js";
import { type Row, within } from "../measure.js";
import { MB } from "../support/inputs.js";
import { outputOf } from "../support/programs.js";
import { World } from "../support/world.js";

export const needs = ["npm", "du"];

/** The package as it is built now. Without its scripts, packing cannot rebuild it under the other suites. */
function copyPackage(to: string): void {
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));
  for (const file of manifest.files as string[]) {
    if (existsSync(packageFile(file))) cpSync(packageFile(file), join(to, file), { recursive: true });
  }
  writeFileSync(join(to, "package.json"), JSON.stringify(manifest));
}

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  const [source, project] = [join(world.dir, "package"), join(world.dir, "project")];
  copyPackage(source);
  mkdirSync(project);
  const flags = ["--install-links", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
  await outputOf(["npm", "install", "--prefix", project, ...flags, source], { env: process.env });

  const modules = join(project, "node_modules");
  assert.match(await outputOf([join(modules, ".bin/hawser"), "exec", "echo hi"], { env: world.env }), /^hi\n/);
  const kibibytes = Number.parseInt(await outputOf(["du", "-sk", modules]), 10);
  yield within("Installed size, on disk", (kibibytes * 1024) / MB, 55, "MB");
}
