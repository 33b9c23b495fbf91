import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
execFileSync("node_modules/.bin/tsc", { stdio: "inherit" });

// Each step adds what the compiler cannot make: a bundle, or a file taken from a package.
for (const step of readdirSync("scripts/build")) await import(`./build/${step}`);
