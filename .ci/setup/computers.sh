# Sourced by .ci/run: a real sshd and a real Nomad for test/computers.
apt-get install -y -qq --no-install-recommends --no-upgrade openssh-server openssh-client iproute2

nomad_prefix="${XDG_CACHE_HOME:-$HOME/.cache}/hawser-ci/nomad"
if [ ! -x "$nomad_prefix/bin/nomad" ]; then
  micromamba create --yes --quiet --prefix "$nomad_prefix" --channel conda-forge nomad
fi
mkdir -p test/programs/node_modules/.bin
ln -sfn "$nomad_prefix/bin/nomad" test/programs/node_modules/.bin/nomad
