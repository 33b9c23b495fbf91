#!/usr/bin/env node
// Runs the bundle beside this file. Under the Node that built it, it starts from bytecode, and is not compiled again.
const { existsSync, readFileSync } = require("node:fs");
const { Script } = require("node:vm");

const filename = `${__filename}.bundle`;
const bytecode = `${__filename}.${process.version}-${process.arch}`;
const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
const run = new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext();
// Another of these bundles needs no ES module loader, which is slow to start.
const load = async (specifier) => (specifier.endsWith(".cjs") ? require(specifier) : import(specifier));
run(require, module, __dirname, __filename, load);
