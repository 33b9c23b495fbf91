# Sourced by .ci/run: a real PostgreSQL and a real Redis for test/services/real-stack.test.ts.
apt-get install -y -qq --no-install-recommends --no-upgrade postgresql redis-server

mkdir -p test/programs/node_modules/.bin
postgres_bin=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -n 1)
ln -sfn "$postgres_bin/postgres" "$postgres_bin/initdb" test/programs/node_modules/.bin/
