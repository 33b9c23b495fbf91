// A folder may import only from the rows below its own, and from its own row.
const layers = [
  ["cli", "mcp", "adapters", "setup", "shim", "ui"],
  ["tools"],
  ["capture", "audit", "warm"],
  ["client"],
  ["keeper", "holder", "direct"],
  ["computers", "services"],
  ["operations"],
  ["jobs"],
  ["engine"],
  ["guard", "store", "log", "terminal"],
  ["secrets"],
  ["text", "process"],
  ["settings", "protocol"],
];

const folders = (names) => `^src/(${names.join("|")})/`;

module.exports = {
  forbidden: [
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    ...layers.slice(1).map((layer, above) => ({
      name: `${layer[0]}-imports-upward`,
      severity: "error",
      from: { path: folders(layer) },
      to: { path: folders(layers.slice(0, above + 1).flat()) },
    })),
  ],
  // Its parser cannot read JSX, which only the top layer has.
  options: { parser: "swc", exclude: { path: "\\.tsx$" }, doNotFollow: { path: "node_modules" } },
};
