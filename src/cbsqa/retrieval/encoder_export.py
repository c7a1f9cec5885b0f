"""Turns a BERT- or RoBERTa-family model into the 8-bit ONNX copy that `Encoder` runs."""

import logging
import tempfile
import warnings
from pathlib import Path

import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from sentence_transformers import SentenceTransformer

from cbsqa.errors import InputError
from cbsqa.text import tidy

MAX_TOKENS = 128


class _Embedding(torch.nn.Module):
    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model({"input_ids": ids, "attention_mask": mask})["sentence_embedding"]


def load_pretrained(name: str) -> SentenceTransformer:
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        options = {"attn_implementation": "eager", "dtype": torch.float32}
        return SentenceTransformer(name, device="cpu", model_kwargs=options)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the encoder {name}: {tidy(str(error))[:200]}") from error


def export_encoder(name: str, target: Path) -> None:
    model = load_pretrained(name)
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding(pad_id=model.tokenizer.pad_token_id, pad_token=model.tokenizer.pad_token)
    tokenizer.save(str(target.with_name("tokenizer.json")))
    # The example has padding, so that tracing keeps the attention mask.
    example = model.tokenizer(["een voorbeeld van een vraag", "kort"], padding=True, return_tensors="pt")
    axes = {0: "batch", 1: "tokens"}
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, warnings.catch_warnings(action="ignore"):
        full, small = Path(scratch, "full.onnx"), Path(scratch, "small.onnx")
        torch.onnx.export(
            _Embedding(model).eval(),
            (example["input_ids"], example["attention_mask"]),
            full,
            input_names=["ids", "mask"],
            dynamic_axes={"ids": axes, "mask": axes},
            dynamo=False,
        )
        logging.disable(logging.WARNING)  # The quantiser advises on the root logger.
        try:
            # The reduced range avoids overflow on processors without VNNI.
            quantize_dynamic(full, small, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
        finally:
            logging.disable(logging.NOTSET)
        small.replace(target)
