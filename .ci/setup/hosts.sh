# Sourced by .ci/run: the real agent hosts for test/hosts, what Claude Code's sandbox needs, and zsh for test/shim.
apt-get install -y -qq --no-install-recommends --no-upgrade perl ripgrep socat zsh
test/hosts/install.sh
