"""Train the bundled handwriting recogniser: python -m recipes.handwriting.train DATA --from MODEL"""

from pathlib import Path

from lmdecode import Recognizer, train_recognizer
from recipes.common.corpora import argument_parser
from recipes.copiste.prepare import FONTS
from recipes.handwriting.prepare import prepare_lines

MORE_FONTS = [
    Path("/usr/share/fonts") / name
    for name in (
        "truetype/sjfonts",
        "truetype/rufscript",
        "opentype/urw-base35/Z003-MediumItalic.otf",
        "opentype/urw-base35/C059-Roman.otf",
        "opentype/urw-base35/NimbusMonoPS-Regular.otf",
    )
]
LEARNING_RATE = 2e-3


def main() -> None:
    parser = argument_parser(__doc__, "handwriting", minutes=80)
    parser.add_argument("--from", dest="start", default="handwriting", help="the recogniser to train further")
    parser.add_argument("--font", type=Path, nargs="*", default=[], help="fonts beside Debian's")
    arguments = parser.parse_args()
    # The labels stay as they are, so that decoders and emissions saved for the model go on working.
    labels = set(Recognizer.load(arguments.start).labels)
    lines = prepare_lines(arguments.data, FONTS + MORE_FONTS + arguments.font, labels, arguments.work)
    train_recognizer(
        lines["train"],
        lines["dev"],
        arguments.work / "model",
        extra=lines["extra"],
        start_from=arguments.start,
        learning_rate=LEARNING_RATE,
        consistency=False,
        lm=False,
        minutes=arguments.minutes,
    )


if __name__ == "__main__":
    main()
