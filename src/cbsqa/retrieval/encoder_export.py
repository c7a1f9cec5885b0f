"""Writes any BERT- or RoBERTa-family model as an ONNX graph, by tracing it with torch."""

from pathlib import Path

import torch
import transformers
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from cbsqa.retrieval.encoder_bert import unloadable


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
        raise unloadable(name, error) from error


def export_encoder(name: str, target: Path) -> tuple[Tokenizer, str]:
    """Returns the model's tokenizer and its padding token."""
    model = load_pretrained(name)
    # The example has padding, so that tracing keeps the attention mask.
    example = model.tokenizer(["een voorbeeld van een vraag", "kort"], padding=True, return_tensors="pt")
    axes = {0: "batch", 1: "tokens"}
    torch.onnx.export(
        _Embedding(model).eval(),
        (example["input_ids"], example["attention_mask"]),
        target,
        input_names=["ids", "mask"],
        dynamic_axes={"ids": axes, "mask": axes},
        dynamo=False,
    )
    return model.tokenizer.backend_tokenizer, model.tokenizer.pad_token
