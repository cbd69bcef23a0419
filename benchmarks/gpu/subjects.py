"""The models that are checked and timed: recipes, and encoders made on the spot."""

import tempfile
from pathlib import Path

from qa_models.config import Config
from qa_models.config.recipes import RECIPES, recipe
from qa_models.data.corpus import Corpus
from qa_models.models.start import StartFile

# With random weights, which cost what trained ones do. Any other name is a kind, at a small size.
SHAPES = {
    "minilm-l12": ("bert", {"width": 384, "layers": 12, "heads": 12, "tokens": 30_000}),
    "roberta-base": ("roberta", {"width": 768, "layers": 12, "heads": 12, "tokens": 30_000}),
}
_SMALL = {"width": 64, "layers": 3}


def subject(name: str, corpus: Corpus) -> tuple[Config, StartFile | None]:
    if name in RECIPES:
        return recipe(name), None
    from benchmarks.encoders import write_encoder
    from qa_models.models.pretrained.huggingface.hub import fetch

    kind, shape = SHAPES.get(name, (name, _SMALL))
    texts = corpus.texts("train").contexts[: 4000 if name in SHAPES else 100]
    with tempfile.TemporaryDirectory() as folder:
        start = fetch(str(write_encoder(Path(folder), kind, texts, **shape)))
    return recipe("pretrained").changed({"start_from": name}), start
