#!/usr/bin/env bash
# Installs lmdecode and what its tests need into .venv, then runs the linters and the tests.
# Arguments go to pytest. PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
export PATH="$PWD/.venv/bin:$PATH"

# kenlm, the tests' oracle, fixes its highest order when it compiles.
MAX_ORDER=10 python -m pip install --quiet --no-compile --editable ".[test]"
# These pin old versions of numpy or torch, but run on the current ones.
python -m pip install --quiet --no-compile --no-deps --requirement scripts/peers.txt

ruff check .
ruff format --check .
find lmdecode tests \( -name '*.cpp' -o -name '*.h' \) -exec clang-format --dry-run --Werror {} +
mypy
OMP_NUM_THREADS=1 python -m pytest --numprocesses=2 --dist=loadfile "$@"
