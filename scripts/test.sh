#!/usr/bin/env bash
# Installs lmdecode and what its tests need into .venv, then runs the linters and the tests.
# Arguments go to pytest. PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
# Without cached bytecode, every process that a test starts would compile torch again.
unset PYTHONDONTWRITEBYTECODE

# uv compiles while it downloads, which halves the wait.
python -m pip install --quiet uv
# kenlm, the tests' oracle, fixes its highest order when it compiles. Debug symbols only slow that down.
MAX_ORDER=10 CFLAGS=-g0 CXXFLAGS=-g0 uv pip install --quiet --reinstall-package lmdecode --editable ".[test]"
# These pin old versions of numpy or torch, but run on the current ones.
uv pip install --quiet --no-deps --requirement scripts/peers.txt

ruff check .
ruff format --check .
find lmdecode tests \( -name '*.cpp' -o -name '*.h' \) -exec clang-format --dry-run --Werror {} +
mypy
OMP_NUM_THREADS=1 python -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder "$@"
