#!/bin/sh
# Installs the pinned hosts, 1.4 GB, for Linux. Their install scripts would start them outside a network namespace, and
# only put a program in place, which is done here instead.
set -eu
cd "$(dirname "$0")"
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
platform=linux-$(node -p process.arch)
ln -sf "../@anthropic-ai/claude-code-$platform/claude" node_modules/.bin/claude
ln -sf "../opencode-$platform/bin/opencode" node_modules/.bin/opencode
