# Sourced by .ci/run: a Node that has process.execve and --run, for test/audit/strace.test.ts.
node24_prefix="${XDG_CACHE_HOME:-$HOME/.cache}/hawser-ci/node24"
if [ ! -x "$node24_prefix/bin/node" ]; then
  micromamba create --yes --quiet --prefix "$node24_prefix" --channel conda-forge nodejs=24
fi
mkdir -p test/programs/node_modules/.bin
ln -sfn "$node24_prefix/bin/node" test/programs/node_modules/.bin/node24
