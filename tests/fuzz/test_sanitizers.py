"""Short seeded runs of the core under the sanitizers. For a long one, set LMDECODE_FUZZ_SCALE=100."""

import os
import re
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

BUILDERS = [
    *(CORE / f"ngram/{name}.cpp" for name in ("arpa_writer", "links", "mixing", "pruning")),
    *sorted(CORE.glob("ngram/estimation/*.cpp")),
]
READERS = [
    *sorted({*CORE.glob("ngram/*.cpp")} - {*BUILDERS, CORE / "ngram/memory.cpp"}),
    HERE / "fuzzing.cpp",
]
SEARCH = [*sorted(CORE.glob("search/*.cpp")), HERE / "fuzz_search.cpp"]

pytestmark = pytest.mark.filterwarnings("ignore:the counts leave")


def compile_together(output, sanitizers, sources, *objects):
    """In one translation unit, because the standard headers take most of the time."""
    compiler = shutil.which(os.environ.get("CXX", "c++")) or unavailable("no C++ compiler")
    flags = ["-std=c++17", "-g1", "-pthread", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
    lines = []
    for source in sources:
        # Two files may give one name to constants of their own.
        own = re.findall(r"^constexpr \w+ (k\w+)", source.read_text(), re.MULTILINE)
        lines += [f"#define {name} {name}_{source.stem}" for name in own]
        lines += [f'#include "{source}"', *(f"#undef {name}" for name in own)]
    unit = write_lines(output.with_suffix(".cpp"), lines)
    link = ["-c"] if output.suffix == ".o" else objects
    subprocess.run([compiler, *flags, f"-I{CORE}", unit, *link, "-o", output], check=True)
    return output


def share_refused(driver, rounds, data, models):
    command = [driver, "0", str(rounds * SCALE), data / "kenlm/corpus.txt", *models]
    # Leak detection needs ptrace, which containers often forbid.
    options = {"ASAN_OPTIONS": "max_allocation_size_mb=64:detect_leaks=0", "TSAN_OPTIONS": "halt_on_error=1"}
    done = subprocess.run(command, capture_output=True, env=os.environ | options, timeout=300 * SCALE)
    log = done.stderr.decode(errors="replace")
    assert done.returncode == 0, log[max(log.rfind("seed "), 0) :]
    return int(done.stdout.split()[0]) / (rounds * SCALE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def readers(folder):
    return compile_together(folder / "readers.o", ADDRESS, READERS)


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


def test_damaged_models_are_used_safely_or_refused_by_name(folder, data, readers, models):
    driver = compile_together(folder / "models", ADDRESS, [*BUILDERS, HERE / "fuzz_models.cpp"], readers)
    assert 0.2 < share_refused(driver, 1500, data, models) < 0.8


def test_the_search_under_address_and_undefined_behaviour_sanitizers(folder, data, readers, models):
    assert (
        share_refused(compile_together(folder / "search", ADDRESS, SEARCH, readers), 120, data, models) < 0.4
    )


def test_threaded_batches_under_thread_sanitizer(folder, data, models):
    driver = compile_together(folder / "threads", "thread", [*READERS, *SEARCH])
    assert share_refused(driver, 30, data, models) < 0.4
