services:
  db:
    # PostgreSQL refuses root, so the test sets AS_USER where it is root.
    command: |
      [ -d .data/db ] || $AS_USER initdb --no-sync --auth trust --username shop .data/db > /dev/null
      exec $AS_USER postgres -D .data/db -k '' -h 127.0.0.1 -p $PORT
    untilOutput: ready to accept connections
  cache:
    command: redis-server --bind 127.0.0.1 --port $PORT --save ''
    untilPort: 0
  api:
    command: node --watch api.mjs
    needs: [db, cache]
    untilHttp: /api/health
    restartOn: failure
  web:
    command: vite --host 127.0.0.1 --port $PORT --strictPort
    needs: [api]
    untilHttp: /
