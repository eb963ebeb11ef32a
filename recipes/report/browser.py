"""Headless Chromium on a local file."""

import os
import shutil
import subprocess
import tempfile

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars"
)


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def run_chromium(url: str, *flags: str) -> str:
    if (program := find_chromium()) is None:
        raise SystemExit("this needs chromium or google-chrome on the PATH")
    # As root, Chromium starts only without its sandbox.
    root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_FLAGS.split(), *root, f"--user-data-dir={profile}", *flags, url]
        return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=300).stdout
