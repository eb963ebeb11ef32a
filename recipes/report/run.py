"""The picture of the report in the documentation."""

import subprocess
import sys
from pathlib import Path

from PIL import Image

from recipes.common import tasks
from recipes.report.browser import run_chromium


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--picture", type=Path, default=Path("docs/report.png"))
    arguments = parser.parse_args()
    task = tasks.speech(arguments, tests=())
    page, emissions = arguments.work / "report.html", task.folder / "dev-other.npz"
    options = {
        "--labels": task.folder / "labels.json",
        "--references": emissions.with_suffix(".tsv"),
        "--lm": task.lm,
        "--output": page,
    }
    flags = [f"{name}={value}" for name, value in options.items()]
    subprocess.run([sys.executable, "-m", "lmdecode", "explain", emissions, *flags], check=True)
    url = page.resolve().as_uri() + "#show=fixed&order=doubt"
    run_chromium(url, "--window-size=1100,900", f"--screenshot={arguments.picture.resolve()}")
    with Image.open(arguments.picture) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(arguments.picture, optimize=True)


if __name__ == "__main__":
    main()
