import { closeSync, openSync } from "node:fs";
import type { JobResult } from "../../dist/index.js";
import { compare, formatMs, medians, type Row } from "../measure.js";
import { CAT, copying, MB, throughCat, unusualKinds, writeInput } from "../support/inputs.js";
import { keeping, throughLibrary } from "../support/keeping.js";
import { McpServer } from "../support/mcp.js";
import { World } from "../support/world.js";

const SIZES = { "20 kB": MB / 50, "20 MB": 20 * MB };

export default async function* (): AsyncIterable<Row> {
  await using world = new World();
  await using portableWorld = new World("portable");
  const [hawser, portable] = [await world.connect(), await portableWorld.connect()];
  await using server = await McpServer.hawser(world);

  async function wrap(file: string, copy: string): Promise<void> {
    const fd = openSync(copy, "w");
    await world.cli(["run", "--", "cat", file], { stdio: ["ignore", fd, "pipe"] }).finally(() => closeSync(fd));
  }

  for (const [name, kind] of Object.entries(unusualKinds)) {
    for (const [size, bytes] of Object.entries(SIZES)) {
      const file = writeInput(world.dir, kind, bytes);
      const command = `cat '${file}'`;
      const sides = {
        library: throughLibrary(hawser, file),
        cat: throughCat(file),
        MCP: keeping(hawser, async () => (await server.call("exec", { command })).structured as unknown as JobResult),
        "`hawser exec`": keeping(hawser, async () => JSON.parse(await world.cli(["exec", "--json", command]))),
        "`hawser run`": copying(file, (copy) => wrap(file, copy)),
        "portable back end": throughLibrary(portable, file),
      };
      const { library, cat, ...others } = await medians(sides, 3, 1);
      const row = compare(`${size} of ${name}, library`, library, [CAT, cat]);
      const rest = Object.entries(others).map(([way, ms]) => `${way} ${formatMs(ms)}`);
      yield { ...row, hawser: `${row.hawser} (${rest.join(", ")})` };
    }
  }
}
