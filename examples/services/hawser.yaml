# Try it: hawser up; hawser log --follow; break api.mjs; hawser list; hawser down
services:
  store:
    command: node store.mjs
    untilPort: 0
  api:
    command: node --watch api.mjs
    needs: [store]
    untilHttp: /health
    restartOn: failure
