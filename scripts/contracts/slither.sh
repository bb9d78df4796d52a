#!/usr/bin/env bash
# Runs Slither on the contracts, and fails on any finding that a comment in the source does not explain.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
if [ ! -x .cache/slither/bin/slither ]; then
  python3 -m venv .cache/slither
  .cache/slither/bin/pip install --quiet slither-analyzer
fi
forge=$(node --import tsx -e "import('./src/services/chain/foundry.ts').then((m) => console.log(m.foundryProgram('forge')))")

# Slither loses track of imports from outside the project's folder, so it gets a copy with everything inside.
rm -rf .cache/slither/project
mkdir -p .cache/slither/project/lib
cp -R contracts/src .cache/slither/project/
cp -RL node_modules/@openzeppelin .cache/slither/project/lib/
cd .cache/slither/project
cat >foundry.toml <<TOML
[profile.default]
remappings = ["@openzeppelin/=lib/@openzeppelin/"]
offline = true
solc = "$root/contracts/solc.mjs"
optimizer = true
TOML
# Leases, votes and notices are about time, and last minutes or days: a block's few seconds of drift do not matter.
PATH="$(dirname "$forge"):$PATH" exec ../bin/slither . --filter-paths lib/ --exclude timestamp --fail-pedantic
