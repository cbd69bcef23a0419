"""Telling a model of ours from one of Hugging Face's, and what `--from` makes of a recipe."""

from pathlib import Path

from qa_models.config import Config
from qa_models.config.recipes import ADAPTIVE
from qa_models.config.start import recipe_key
from qa_models.errors import InputError
from qa_models.training.checkpoints.files import CHECKPOINT, TRIALS, read_header
from qa_models.training.plan import BasePlan, recipe_in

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


def recipe_from(name: str, chosen: str | None, earlier: BasePlan | None) -> tuple[str, Config]:
    """For the start `name`, the `chosen` recipe, or else a word model's own options, or else
    `pretrained`; with its key among a run's recipes.
    """
    if earlier and name in earlier.starts:
        own = earlier.starts[name].config
    else:
        path = own_checkpoint(name)
        own = read_header(path).config if path else None
    if own and own.family == "word":
        if chosen:
            return chosen, recipe_in(earlier, chosen)
        key, known = recipe_key(name), earlier.recipes if earlier else {}
        # What was fitted to its own data and run is fitted again.
        return key, known.get(key) or own.changed(ADAPTIVE | {"pretraining": "none"})
    if (config := recipe_in(earlier, chosen or "pretrained")).family == "word":
        raise InputError(
            f"{name} is not a word model, as the recipe {chosen} is; for an encoder, leave the "
            "recipe or the space out, or use pretrained"
        )
    return chosen or "pretrained", config
