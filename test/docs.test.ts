// Runs the examples of the README and of docs/. A block after `<!-- file: NAME -->` is saved under that name instead,
// and one after `<!-- run by: WHERE -->` is covered there, because it installs or builds Hawser itself.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { CLI, world } from "./support/hawser.js";
import { PROGRAMS, testWith } from "./support/programs.js";
import { scratch } from "./support/scratch.js";

const ROOT = join(import.meta.dirname, "..");
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  "CHANGELOG.md",
  "SKILL.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));
const BLOCK = /(?:<!-- (file|run by): (.+) -->\n+)?^```(\w*)\n([\s\S]*?)^```$/gm;

/** What the examples use beside Hawser. */
const PACKAGES = {
  [ROOT]: ["ai", "@openai", "zod", "vitest", "playwright-core"],
  [PROGRAMS]: ["prettier", "eslint", "typescript"],
};

function install(dir) {
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(ROOT, join(dir, "node_modules/hawser"));
  for (const [home, names] of Object.entries(PACKAGES)) {
    for (const name of names) symlinkSync(join(home, "node_modules", name), join(dir, "node_modules", name));
  }
  const bin = scratch();
  symlinkSync(CLI, join(bin, "hawser"));
  return [bin, join(ROOT, "node_modules/.bin"), join(PROGRAMS, "node_modules/.bin"), process.env.PATH].join(delimiter);
}

const read = (file) => readFileSync(join(ROOT, file), "utf8");

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const headings = [
    ...read(page)
      .replace(BLOCK, "")
      .matchAll(/^#+ (.+)$/gm),
  ].map(([, heading]) => heading);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test("the README's table lists every page", () => {
  const table = read("README.md").match(/^\|.*/gm).join("\n");
  expect(PAGES.filter((page) => page.startsWith("docs/") && !table.includes(`(${page})`))).toEqual([]);
});

test("the architecture lists the layers that are checked, in their order", () => {
  const layers = read(".dependency-cruiser.cjs").match(/(?<=^ {2}\[)".+"(?=\],$)/gm);
  const rows = read("docs/architecture.md").match(/(?<=^\| )`.+?`(?= +\|)/gm);
  expect(rows).toEqual(layers.map((layer) => layer.replaceAll('"', "`")));
});

for (const page of PAGES) {
  const text = read(page);
  const blocks = [...text.matchAll(BLOCK)].map(([, mark, name, language, code]) => ({ mark, name, language, code }));
  const runs = ({ mark, language }) => !mark && (language === "ts" || language === "sh");

  test(`the links of ${page} lead somewhere`, () => {
    const links = [...text.replace(BLOCK, "").matchAll(/\]\((?!https?:)([^)]+)/g)].map(([, link]) => link);
    expect(links.filter((link) => !leadsSomewhere(page, link))).toEqual([]);
  });

  if (!blocks.some(runs)) continue;
  testWith(
    "python3",
    "prettier",
    "bun",
    "bwrap",
  )(`the examples of ${page} run`, () => {
    const { dir, env } = world();
    const options = { cwd: dir, env: { ...env, PATH: install(dir) }, encoding: "utf8", timeout: 100_000 };
    for (const block of blocks) {
      const { mark, name, language, code } = block;
      if (mark === "file") {
        mkdirSync(dirname(join(dir, name)), { recursive: true });
        writeFileSync(join(dir, name), code);
      }
      if (!runs(block)) continue;
      const script = language === "ts" && transformSync(code, { loader: "ts", target: "node20" }).code;
      if (script) writeFileSync(join(dir, "example.mjs"), script);
      const { status, stdout, stderr } = script
        ? spawnSync(process.execPath, ["example.mjs"], options)
        : spawnSync("bash", ["-ec", code], options);
      expect(status, `${code}\n${stdout}\n${stderr}`).toBe(0);
    }
  });
}
