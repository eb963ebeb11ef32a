"""PP-OCRv6 with a French LM on six collections of handwriting, from their true lines and from bare scans."""

import argparse
import os
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import lmdecode
from lmdecode import error_rate
from recipes.scans.common import DETECTOR, MODELS, RECOGNIZER, decode, recognize, recognizer, row

DEV = ("sand", "vivien")
TEST = ("boudreau-tessier", "trudelle", "verne", "zola")


@cache
def engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from rapidocr import RapidOCR

    paths = {"Det": DETECTOR, "Rec": RECOGNIZER, "Cls": MODELS / "ch_ppocr_mobile_v2.0_cls_mobile.onnx"}
    settings = {"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    return RapidOCR(params=settings | {f"{part}.model_path": str(path) for part, path in paths.items()})


def rapidocr_alone(scan: Path, work: Path) -> str:
    if not (saved := work / f"rapidocr-{scan.parent.name}-{scan.stem}.txt").is_file():
        saved.write_text("\n".join(engine()(str(scan)).txts or ()))
    return saved.read_text()


def references(emissions: Path) -> dict[str, str]:
    pages: dict[str, str] = defaultdict(str)
    for line in lmdecode.read_utterances(emissions):
        pages[line.id.partition("#")[0]] += f"{line.text or ''}\n"
    return pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/scans"))
    arguments = parser.parse_args()
    (work := arguments.work).mkdir(parents=True, exist_ok=True)
    folders = {name: arguments.data / "collections" / name for name in DEV + TEST}
    for name, path in folders.items():
        recognize(sorted(path.glob("*.jpg")), work / f"scans-{name}")
        recognize(sorted(path.glob("*.xml")), work / f"lines-{name}", None)

    untuned = recognizer().decoder("french")
    tuned = lmdecode.tune_files([work / f"lines-{name}" for name in DEV], decoder=untuned, threads=1).decoder
    decodings = {
        "greedy": {"greedy": True, "decoder": untuned},
        "untuned": {"decoder": untuned},
        "tuned": {"decoder": tuned},
    }
    truths: dict[str, list[str]] = {}
    texts: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, path in folders.items():
        pages = references(work / f"lines-{name}")
        truths[name] = list(pages.values())
        texts["RapidOCR"][name] = [rapidocr_alone(path / f"{page}.jpg", work) for page in pages]
        for source in ("scans", "lines"):
            for decoding, options in decodings.items():
                found = decode(work / f"{source}-{name}", **options)
                texts[f"{source}, {decoding}"][name] = [found.get(page, "") for page in pages]

    row("CER", "pages", *texts)
    row(*["---"] * (len(texts) + 2))
    groups = {name: (name,) for name in folders} | {"the last four": TEST, "all six": DEV + TEST}
    for title, names in groups.items():
        expected = [text for name in names for text in truths[name]]
        found = ([text for name in names for text in column[name]] for column in texts.values())
        row(title, len(expected), *(error_rate(expected, column, "cer") for column in found))


if __name__ == "__main__":
    main()
