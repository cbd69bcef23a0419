"""Finding an encoder on the Hugging Face hub or in a folder, and making a start of it."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from logging import CRITICAL
from pathlib import Path
from typing import Any

import huggingface_hub
import transformers
from huggingface_hub import constants, errors
from huggingface_hub.utils import logging

from qa_models.config.start import Start
from qa_models.errors import InputError, first_line, reading
from qa_models.files.storage import digest
from qa_models.models.pretrained.huggingface import network
from qa_models.models.pretrained.huggingface.subwords import Subwords
from qa_models.models.start import StartFile

_DESCRIPTION = ["*.json", "*.txt", "*.model"]
_WEIGHTS = "model*.safetensors"

# Set to mean "wait for ever", it overflows the hub's HTTP client, which can wait 24 days at most.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def fetch(name: str) -> StartFile:
    """`name` is a folder, or a name on the hub with or without `@REVISION`."""
    if Path(name).is_dir():
        folder, revision = Path(name), None
        settings = _settings(name, folder)
        with reading(folder):
            found = (path for kind in (*_DESCRIPTION, _WEIGHTS) for path in folder.glob(kind))
            id = digest(sorted(path for path in found if path.is_file()))
    elif Path(name).is_absolute() or Path(name.partition("/")[0]).is_dir():
        raise InputError(f"{name}: no such folder")  # and the hub need not hear of a mistyped path
    else:
        # The description comes first, so that what will be refused is not downloaded.
        folder = _download(name, _DESCRIPTION)
        settings, revision = _settings(name, folder), folder.name
        id = digest([], f"{name.partition('@')[0]}@{revision}")
    if cached := StartFile.cached(id):
        return cached
    if revision:
        _download(name, [_WEIGHTS], revision)
    if not any(folder.glob(_WEIGHTS)):
        raise InputError(
            f"{name} has no model.safetensors, and other formats are not read, as they can run "
            "code; if you trust it, load it yourself and call save_pretrained"
        )
    return _converted(name, folder, settings, id, revision)


def _download(name: str, patterns: list[str], commit: str | None = None) -> Path:
    repository, _, revision = name.partition("@")
    level = logging.get_verbosity()
    logging.set_verbosity(CRITICAL)
    try:
        with nullcontext() if commit and sys.stderr.isatty() else network.quiet():
            folder = huggingface_hub.snapshot_download(
                repository,
                revision=commit or revision or None,
                allow_patterns=patterns,
                ignore_patterns=["*/*"],
            )
    except Exception as error:  # its HTTP client's errors have no common base with its own
        raise InputError(f"{name} {_why_not(error)}") from error
    finally:
        logging.set_verbosity(level)
    return Path(folder)


def _why_not(error: BaseException) -> str:
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    if isinstance(cause, errors.HFValidationError):
        return "is neither a folder nor a name on the Hugging Face hub"
    if isinstance(cause, errors.RevisionNotFoundError):
        return "has no such revision on the Hugging Face hub"
    if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code in (401, 403, 404):
        return (
            f"is no folder, and the Hugging Face hub has no such model or refuses it (HTTP "
            f"{cause.response.status_code}); check the name, or run `hf auth login`"
        )
    return (
        "is no folder and is not in the cache, and the Hugging Face hub cannot be reached "
        f"({first_line(cause or error)}); check the network, or give a folder"
    )


def _settings(name: str, folder: Path) -> Any:
    path = folder / network.CONFIG
    if not path.is_file():
        raise InputError(f"{name} has no config.json, so transformers cannot load it")
    with reading(path):
        fields = json.loads(content := path.read_bytes())
    kind = fields.get("model_type") if isinstance(fields, dict) else None
    if not isinstance(kind, str) or kind not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"{name} is of a kind, {kind!r}, that transformers {transformers.__version__} does not "
            "have, and a model's own code is never run"
        )
    with _loading(name):
        settings = network.settings_of(content)
    writes = type(settings) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    reads = type(settings) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if settings.is_encoder_decoder or fields.get("is_decoder") or (writes and not reads):
        shape = "an encoder-decoder" if settings.is_encoder_decoder else "a decoder-only"
        raise InputError(f"{name} is {shape} model ({kind}); give an encoder, such as a BERT")
    if network.class_of(settings) is None:
        raise InputError(
            f"{name} is not an encoder of text that can take an answering head ({kind})"
        )
    return settings


def _converted(name: str, folder: Path, settings: Any, id: str, revision: str | None) -> StartFile:
    answers = any(kind.endswith("ForQuestionAnswering") for kind in settings.architectures or ())
    with _loading(name), tempfile.TemporaryDirectory() as scratch:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # Given no files, it makes up a tokenizer that knows only the special tokens.
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"{name} has no fast tokenizer, which finding answers in a text needs")
        model, new = network.load(settings, str(folder))
        tokenizer.save_pretrained(scratch)
        model.config.save_pretrained(scratch)
        files = {path.name: path.read_bytes() for path in Path(scratch).glob("*.json")}
        described = json.loads(files[network.TOKENIZER_CONFIG])
        described["model_input_names"] = tokenizer.model_input_names
        files[network.TOKENIZER_CONFIG] = json.dumps(described).encode()
        Subwords(files, settings)
    if lost := sorted(key for key in new if key.startswith(f"{model.base_model_prefix}.")):
        raise InputError(
            f"{name}'s weights do not fit its config.json: {lost[0]} is not as it says"
        )
    if len(tokenizer) > model.get_input_embeddings().weight.shape[0]:
        raise InputError(f"{name}'s tokenizer has more tokens than its model")
    layers = network.layers_of(model)
    record = Start(
        id=id,
        revision=revision,
        has_head=answers and not new,
        parameters=sum(weight.numel() for weight in model.parameters()),
        layers=settings.num_hidden_layers,
        width=settings.hidden_size,
        layer_parameters=sum(w.numel() for x in layers for w in x.parameters())
        // (len(layers) or 1),
    )
    weights = {
        network.PREFIX + k: weight for k, weight in model.state_dict().items() if k not in new
    }
    return StartFile.write(record, weights, files)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with network.quiet():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # `tokenizers` raises nothing more exact
        raise InputError(f"cannot load {name}: {first_line(error)}") from error
