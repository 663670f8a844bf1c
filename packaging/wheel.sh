#!/usr/bin/env bash
# Installs Beholder from its wheel and from a git URL of the last commit, each in an environment of its own outside the
# checkout, and runs the package's checks on each. It needs `uv`, and the test environment activated.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python -m hatchling build -t wheel -d "$work" >/dev/null
for source in "$work"/*.whl "git+file://$PWD@$(git rev-parse HEAD)"; do
  echo "== $source"
  uv venv -q --clear "$work/environment"
  uv pip install -q --python "$work/environment" -c constraints.txt "$source"
  env -u PYTHONPATH BEHOLDER_PROGRAM="$work/environment/bin/beholder" \
    python -m pytest -q -m bundle tests/packaging -k "self_test or receipt or converted or each_decoder"
done
