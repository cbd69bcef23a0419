"""Encoders with random weights and tokenizers of their own, for where there is no hub."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers

from qa_models.models.pretrained.huggingface.network import quiet

# Each kind's way of cutting text: WordPiece, byte-level BPE or sentencepiece's Unigram.
TOKENIZERS = {
    "bert": "BertTokenizer",
    "distilbert": "DistilBertTokenizer",
    "roberta": "RobertaTokenizer",
    "xlm-roberta": "XLMRobertaTokenizer",
    "modernbert": "DistilBertTokenizer",
    "deberta-v2": "DebertaV2Tokenizer",
}
_DEBERTA_3 = {
    "relative_attention": True,
    "pos_att_type": ["p2c", "c2p"],
    "share_att_key": True,
    "position_buckets": 64,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
}


def write_encoder(
    folder: Path,
    kind: str,
    texts: Iterable[str],
    *,
    width: int = 32,
    layers: int = 2,
    heads: int = 2,
    positions: int = 514,
    tokens: int = 1000,
) -> Path:
    """As `save_pretrained` leaves one that has no answering head."""
    with quiet():
        blank = getattr(transformers, TOKENIZERS[kind])()
        tokenizer = blank.train_new_from_iterator(texts, tokens, show_progress=False)
        inner = "hidden_dim" if kind == "distilbert" else "intermediate_size"
        sizes: dict[str, Any] = {
            "vocab_size": len(tokenizer),
            "hidden_size": width,
            "num_hidden_layers": layers,
            "num_attention_heads": heads,
            inner: 4 * width,
            "max_position_embeddings": positions,
            "pad_token_id": tokenizer.pad_token_id,
            "initializer_range": 0.5 * width**-0.5,
        }
        sizes |= _DEBERTA_3 if kind == "deberta-v2" else {}
        torch.manual_seed(0)
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes))
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return folder
