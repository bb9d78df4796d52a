#!/usr/bin/env bash
# The checks that are too slow or too large for CI: Slither, a real bundler, the real coding agents and the package.
# Each runs even if one before it fails. HOSTS names a folder where the agents are installed already.
set -uo pipefail
cd "$(dirname "$0")/.."
node scripts/setup.mjs || exit
hosts=${HOSTS:-.cache/hosts}
[ -d "$hosts/node_modules" ] ||
  npm install --prefix "$hosts" --no-audit --no-fund --loglevel=error @anthropic-ai/claude-code \
    @anthropic-ai/claude-agent-sdk @openai/codex @google/gemini-cli @github/copilot opencode-ai @opencode-ai/plugin

failed=()
for check in slither bundler package; do npm run -s "test:$check" || failed+=("$check"); done
npm run -s test:hosts -- "$hosts/node_modules/.bin" || failed+=(hosts)
if [ ${#failed[@]} -gt 0 ]; then
  echo "Failed: ${failed[*]}"
  exit 1
fi
echo "All four passed."
