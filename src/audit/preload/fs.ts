// The bundles get this in place of `node:fs`. It takes the functions before the program can replace them with fakes.
// biome-ignore-all lint/style/useNodejsImportProtocol: with the prefix it would be this file
/** @public The bundler leads other modules here. */
export const { accessSync, closeSync, constants, openSync, readSync, realpathSync, statSync, writeSync } =
  require("fs") as typeof import("node:fs");
