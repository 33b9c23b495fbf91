export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f8fa, #0d1117); --card: light-dark(#fff, #161b22); --line: light-dark(#d8dee4, #30363d);
  --text: light-dark(#1f2328, #e6edf3); --muted: light-dark(#656d76, #8d96a0);
  --good: light-dark(#1a7f37, #3fb950); --bad: light-dark(#cf222e, #ff7b72); --unsure: light-dark(#9a6700, #d29922);
}
body { margin: 0 auto; padding: 32px 24px; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; }
body.single { max-width: 860px; }
body.pair { max-width: 1360px; }
h1 { margin: 0 0 12px; font-size: 26px; }
h2 { margin: 28px 0 10px; font-size: 17px; }
code, .card pre, .diff { font: 12.5px/1.5 ui-monospace, "DejaVu Sans Mono", Menlo, monospace; }
footer { margin-top: 32px; font-size: 12px; }
.muted { color: var(--muted); font-weight: normal; }
.unchanged, .done, .created { --tone: var(--good); }
.changed, .failed, .deleted { --tone: var(--bad); }
.unknown, .skipped, .modified, .warning { --tone: var(--unsure); }
h1 span, .warning { color: var(--tone); }
.verdicts { display: flex; flex-wrap: wrap; gap: 8px; margin: 0 0 16px; padding: 0; list-style: none; }
.verdicts li, .tag {
  border-radius: 12px; color: var(--tone, var(--muted)); background: color-mix(in srgb, var(--tone, var(--muted)) 13%, transparent);
}
.verdicts li { padding: 3px 12px; }
.tag { flex: none; min-width: 56px; padding: 0 8px; font-size: 12px; text-align: center; }
.columns { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(0, 1fr); gap: 12px; align-items: start; }
.card { margin-bottom: 8px; overflow: hidden; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.card > h3, .card > summary, .card > p, .command, .row { margin: 0; padding: 7px 12px; font-size: 13px; }
.card > h3 { border-bottom: 1px solid var(--line); }
.card > summary { font-weight: 600; }
.card > .columns { gap: 2px; align-items: stretch; }
.card pre { max-height: 640px; margin: 0; padding: 10px 12px; overflow: auto; }
.card pre.screen { line-height: 1.2; }
.overview > p { padding-top: 0; }
.command { max-height: 160px; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere; }
.label { margin-right: 8px; padding: 1px 7px; border-radius: 4px; background: var(--text); color: var(--card); font-weight: 600; }
summary { cursor: pointer; }
summary.row code { text-decoration: underline dotted var(--muted); text-underline-offset: 3px; }
.row { display: flex; gap: 10px; align-items: baseline; margin-top: -1px; border-top: 1px solid var(--line); }
.row code { flex: 1; min-width: 0; max-height: 76px; overflow: auto; overflow-wrap: anywhere; }
.row .muted { font-size: 12px; white-space: nowrap; }
.diff { width: 100%; table-layout: fixed; border-collapse: collapse; }
.diff td { height: 19px; padding: 0 12px; vertical-align: top; white-space: pre-wrap; overflow-wrap: anywhere; }
.diff td + td { border-left: 1px solid var(--line); }
.diff .added { --tone: var(--good); }
.diff .removed { --tone: var(--bad); }
.diff .added, .diff .removed { background: color-mix(in srgb, var(--tone) 11%, transparent); }
.diff mark { border-radius: 2px; color: inherit; background: color-mix(in srgb, var(--tone) 30%, transparent); }
.diff .absent { background: var(--page); }
.replay { overflow: hidden; border-radius: 8px; }
`;
