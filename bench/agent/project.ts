/** The programs that the tasks run. What a task must find out is never in its command. */
export const PROJECT: Record<string, string> = {
  "install.mjs": `
    for (let n = 1; n <= 1200; n++) {
      console.log(\`\\x1b[2mhttp fetch\\x1b[22m GET 200 https://registry.example/package-\${n} \${n % 90}ms\`);
      if (n % 40 === 0) for (let done = 0; done <= 100; done += 10) process.stdout.write(\`\\r\\x1b[Kunpacking \${done}%\`);
      if (n % 40 === 0) console.log();
    }
    console.log("added 1200 packages, 3 vulnerabilities");`,

  "prices.test.mjs": `
    import assert from "node:assert/strict";
    import test from "node:test";
    for (let n = 1; n <= 300; n++) test(\`prices basket \${n}\`, () => assert.equal(n === 170 ? 1699 : n * 10, n * 10));`,

  "build.sh": `
    for step in $(seq 40); do echo "[$step/40] Compiling module_$step"; sleep "$1"; done
    echo "Built dist/app-5f3a9c.js"`,

  "server.mjs": `
    import { createServer } from "node:http";
    const server = createServer((_, response) => response.end("healthy, revision 81"));
    setTimeout(() => server.listen(8123, "127.0.0.1", () => console.log("Listening on port 8123")), 700);`,

  "wizard.py": `
import random, sys
if not sys.stdin.isatty(): sys.exit("Run this in a terminal.")
name = input("Project name: ")
templates = random.sample(["library", "service", "website"], 3)
for number, template in enumerate(templates, 1): print(f"{number}) {template}")
template = templates[int(input("Template: ")) - 1]
if input("Create it? [y/N] ") == "y": print(f"Created {name} as a {template}")`,

  "migrate.sh": `
    for table in users orders invoices; do echo "Migrating $table"; done
    echo "Waiting for a lock on ledger"; sleep 600`,

  "hawser.yaml": `
services:
  store: { command: node store.mjs, untilPort: 0 }
  api: { command: node --watch api.mjs, needs: [store], untilHttp: / }
  web: { command: node web.mjs, needs: [api], untilHttp: / }`,

  ...Object.fromEntries(
    ["store", "api", "web"].map((name) => [
      `${name}.mjs`,
      `
    import { createServer } from "node:http";
    const { PORT } = process.env;
    createServer((_, response) => response.end("ok")).listen(PORT, "127.0.0.1", () => console.log("${name} is ready on port " + PORT));`,
    ]),
  ),

  VERSION: "4.17.2\n",
};
