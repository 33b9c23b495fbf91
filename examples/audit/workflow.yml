# Copy to .github/workflows/spawn-audit.yml. It expects hawser among the project's development dependencies.
name: Spawn audit
on: [push, pull_request]

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: oven-sh/setup-bun@v2
      - name: Install bubblewrap, and let it make a namespace
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      # Hawser runs from a copy, so that the audited install starts from nothing.
      - run: bun install --frozen-lockfile && mv node_modules "$RUNNER_TEMP/"
      - run: '"$RUNNER_TEMP/node_modules/.bin/hawser" audit spawn-audit.yml -o audit-report'
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: spawn-audit, path: audit-report }
