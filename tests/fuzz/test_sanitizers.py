"""Short seeded runs of the core under the sanitizers. For a long one, set LMDECODE_FUZZ_SCALE=100."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lmdecode.lm.corpus import read_text
from lmdecode.lm.ngram.training import train_ngram
from tests.conftest import unavailable
from tests.lm.ngram_helpers import write_lines

HERE = Path(__file__).parent
CORE = HERE.parents[1] / "lmdecode" / "core"
SCALE = int(os.environ.get("LMDECODE_FUZZ_SCALE", "1"))
ADDRESS = "address,undefined,float-cast-overflow"

pytestmark = pytest.mark.filterwarnings("ignore:the counts leave")


def compile_together(output, sanitizers, sources, *objects):
    """One translation unit, because the standard headers take most of the time."""
    compiler = shutil.which(os.environ.get("CXX", "c++")) or unavailable("no C++ compiler")
    flags = ["-std=c++17", "-g1", "-pthread", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
    unit = write_lines(output.with_suffix(".cpp"), [f'#include "{source}"' for source in sources])
    link = ["-c"] if output.suffix == ".o" else objects
    subprocess.run([compiler, *flags, f"-I{CORE}", unit, *link, "-o", output], check=True)
    return output


def run(*command):
    # Leak detection needs ptrace, which containers often forbid.
    options = {"ASAN_OPTIONS": "max_allocation_size_mb=64:detect_leaks=0", "TSAN_OPTIONS": "halt_on_error=1"}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, env=os.environ | options, timeout=300 * SCALE
    )
    log = done.stderr.decode(errors="replace")
    assert done.returncode == 0, log[max(log.rfind("seed "), 0) :]
    return done.stdout.decode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def ngram_object(folder):
    sources = [source for source in sorted(CORE.glob("ngram/**/*.cpp")) if source.name != "memory.cpp"]
    return compile_together(folder / "ngram.o", ADDRESS, [*sources, HERE / "fuzzing.cpp"])


@pytest.fixture(scope="module")
def models(folder, data):
    """KenLM's own binaries, and small models in which any damage is soon met."""
    text = write_lines(folder / "short.txt", list(read_text(data / "kenlm/corpus.txt"))[:4])
    small = [
        train_ngram(text, folder / f"order{order}{suffix}", order=order)
        for order in (1, 2, 4)
        for suffix in (".arpa", ".bin")
    ]
    return [*sorted(data.glob("kenlm/*.bin")), *small]


def test_damaged_models_are_used_safely_or_refused_by_name(folder, data, ngram_object, models):
    driver = compile_together(folder / "fuzz_models", ADDRESS, [HERE / "fuzz_models.cpp"], ngram_object)
    rounds = 2000 * SCALE
    refused = int(run(driver, 0, rounds, data / "kenlm/corpus.txt", *models).split()[0])
    assert 0.2 < refused / rounds < 0.8
