"""Give a trained recogniser the bundled LMs and tune them: python -m recipes.handwriting.bundle DATA"""

import shutil

from lmdecode import Recognizer, tune
from lmdecode.recognizers.bilstm.model import Model
from recipes.common.corpora import argument_parser
from recipes.common.results import recognize
from recipes.handwriting.language_models import build_lstm, build_ngrams
from recipes.handwriting.texts import prepare_texts


def main() -> None:
    parser = argument_parser(__doc__, "handwriting", minutes=0)
    parser.add_argument("--lstm", default="work/french-lstm", help="from recipes.adapt.french_lstm")
    parser.add_argument("--average-with", help="the recogniser that it was trained from")
    arguments = parser.parse_args()
    work = arguments.work
    model = Model.load(arguments.model or work / "model")
    if arguments.average_with:
        earlier = Model.load(arguments.average_with).network.state_dict()
        weights = model.network.state_dict()
        model.network.load_state_dict({name: (value + earlier[name]) / 2 for name, value in weights.items()})
    model.save(bundle := work / "handwriting", half=True)
    recognizer = Recognizer.load(bundle)

    texts = prepare_texts(arguments.data, set(recognizer.labels), work / "lm")
    ngrams = build_ngrams(texts, work / "lm")
    if not (lstm := work / "lm" / "french-lstm").is_dir():
        shutil.copytree(build_lstm(texts, arguments.lstm, work / "lm"), lstm, ignore=lambda *_: ["training"])

    dev = recognize(recognizer, work / "dev.tsv")
    decoder = recognizer.decoder({ngrams["english-french"]: 0.45, lstm: 0.35}, word_bonus=-0.5, token_bonus=2)
    tune(decoder, dev.emissions[::2], dev.references[::2], metric="cer").save(bundle / "decoder")
    print(f"the model is in {bundle}, and the French n-gram is {ngrams['french']}")


if __name__ == "__main__":
    main()
