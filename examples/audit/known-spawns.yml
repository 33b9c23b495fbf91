# Launches that are known and accepted for now. `hawser audit spawn-audit.yml --update` drafts the entries.
# An entry whose launch is gone fails the audit, so the list cannot go out of date. One looks like this:
#
# - id: registry-lookup
#   feature: Update check
#   origin: this project
#   owner: platform team
#   callSite: src/update.ts:12
#   step: serve
#   evidence: spawn
#   match:
#     stack: [src/update.ts]
#     argv: [npm, view]
[]
