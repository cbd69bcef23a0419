"""Telling a model of ours from one of Hugging Face's, and what `--from` makes of a recipe."""

from collections.abc import Mapping
from pathlib import Path

from qa_models.config import Config
from qa_models.config.fitting import FITTED
from qa_models.config.recipes import ANY_TEXT_EDITION, FITTED_EDITION, FOR_ANY_TEXT, recipe
from qa_models.config.start import Start
from qa_models.errors import InputError
from qa_models.training.checkpoint import CHECKPOINT, TRIALS, read_header

MODEL_FOLDER = "model"


def own_checkpoint(name: str) -> Path | None:
    """A checkpoint, its folder, an ensemble of one, or the best trial of a search."""
    path = Path(name)
    if path.is_file():
        if path.suffix != ".safetensors" or (path.parent / "config.json").exists():
            raise InputError(f"{name} is a file; name the folder of a model")
        return path
    if (path / CHECKPOINT).is_file():
        return path / CHECKPOINT
    if trials := sorted(path.glob(f"{TRIALS}/*/{CHECKPOINT}")):
        return max(trials, key=lambda trial: read_header(trial).evaluation.score)
    members = sorted([*path.glob("member-*.safetensors"), *path.glob(f"{MODEL_FOLDER}/member-*")])
    if len(members) > 1:
        raise InputError(f"{name} is {len(members)} models; name one, such as {members[0]}")
    return members[0] if members else None


def starting_recipe(
    name: str, chosen: str | None, edition: int, known: Mapping[str, Start]
) -> Config:
    """The `chosen` recipe, or else a word model's own options, or else `pretrained`.

    A run goes by the starts that are `known` to it.
    """
    if name in known:
        own = known[name].config
    else:
        path = own_checkpoint(name)
        own = read_header(path).config if path else None
    if own and own.family == "word":
        # What was fitted to its own data and run is fitted again.
        own = own.changed(FITTED) if edition >= FITTED_EDITION else own
        own = own.changed(FOR_ANY_TEXT) if edition >= ANY_TEXT_EDITION else own
        config = recipe(chosen, edition) if chosen else own.changed({"pretraining": "none"})
    elif (config := recipe(chosen or "pretrained", edition)).family == "word":
        raise InputError(
            f"{name} is not a word model, as the recipe {chosen} is; for an encoder, leave the "
            "recipe or the space out, or use pretrained"
        )
    return config.changed({"start_from": name})
