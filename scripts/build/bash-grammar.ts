import { cpSync } from "node:fs";

// The grammar's own package is mostly native builds and has an install script, so only these two files ship.
cpSync("node_modules/tree-sitter-bash/tree-sitter-bash.wasm", "dist/guard/bash/grammar.wasm");
cpSync("node_modules/tree-sitter-bash/LICENSE", "dist/guard/bash/grammar.LICENSE");
