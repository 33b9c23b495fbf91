# Proves that a Bun project installs, builds, tests and serves without launching Node or its package managers.
# Run it from the project's root: hawser audit spawn-audit.yml

# Also catch launches by absolute path. It needs Linux and bubblewrap.
mask: true

steps:
  - name: install
    command: bun install --frozen-lockfile

  # Without --bun, Bun hands a tool that begins with `#!/usr/bin/env node` to the node on PATH.
  - name: build
    command: bun --bun run build

  - name: test
    command: bun test

  - name: serve
    command: bun --bun run start
    env: { PORT: "3000" }
    background: true
    untilPort: 3000
    timeoutSec: 60

  - name: request
    command: curl --fail --silent --show-error http://127.0.0.1:3000/

blockers: known-spawns.yml
