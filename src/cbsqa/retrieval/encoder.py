"""The frozen sentence encoder, run from a quantised ONNX copy so that asking needs no torch."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock
import numpy as np
import numpy.typing as npt
import onnxruntime

from cbsqa.errors import IndexUnusableError
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.encoder_tokens import RULES_FILE, Tokens, split_tokenizer
from cbsqa.storage import KeyValueStore, cache_folder

Floats = npt.NDArray[np.float32]

PRESETS = {
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "granite": "ibm-granite/granite-embedding-107m-multilingual",
    "robbert": "pdelobelle/robbert-v2-dutch-base",
    "bertje": "GroNLP/bert-base-dutch-cased",
}
DEFAULT_ENCODER = PRESETS["minilm"]
_BATCH = 64
_SLOWER_FUSED = ["SkipLayerNormFusion"]
"""On a CPU the fused operator takes several times as long as its two parts."""


def encoder_name(name: str) -> str:
    """The Hugging Face name or absolute folder that a preset, name or path stands for."""
    return PRESETS.get(name.lower()) or (str(Path(name).resolve()) if Path(name).is_dir() else name)


def thread_count() -> int:
    # A question is a few small matrix products: more than two threads only wait for each other.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else min(2, os.cpu_count() or 1)


class Encoder:
    def __init__(self, name: str = DEFAULT_ENCODER, progress: Progress = silent) -> None:
        self.name = encoder_name(name)
        own_files = sorted(Path(self.name).glob("*.safetensors"))
        identity = repr([self.name, *(path.stat().st_mtime_ns for path in own_files)])
        self._folder = cache_folder() / "encoders" / hashlib.sha256(identity.encode()).hexdigest()[:16]
        model = self._folder / "model.onnx"
        if not (model.exists() and (self._folder / RULES_FILE).exists()):
            self._prepare(model, progress)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with self._reading():
            self._session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSED
            )
            self._tokens = Tokens(self._folder)

    def _prepare(self, model: Path, progress: Progress) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self._folder / "export.lock"):
            for _ in progress([] if model.exists() else [model], 1, "Preparing the encoder (once)"):
                from cbsqa.retrieval.encoder_preparing import prepare_encoder

                prepare_encoder(self.name, model)
            if not (self._folder / RULES_FILE).exists():
                with self._reading():
                    split_tokenizer(self._folder)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Neither library's errors have a narrower base class.
            raise IndexUnusableError(
                f"The prepared encoder is damaged; delete {self._folder}, and it is made again"
            ) from error

    def encode(self, texts: Sequence[str]) -> Floats:
        """Vectors of length one."""
        with self._reading():
            inputs = self._tokens.padded(texts)
        vectors = self._session.run(None, {name: np.array(rows, np.int64) for name, rows in inputs.items()})[0]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    def encode_labels(self, texts: Sequence[str], progress: Progress, description: str) -> Floats:
        """Like `encode`, but each distinct text is only ever encoded once."""
        cache = KeyValueStore(self._folder / "vectors.sqlite")
        known = {text: cache.get(text) for text in texts}
        missing = sorted((text for text, vector in known.items() if vector is None), key=len)
        starts = range(0, len(missing), _BATCH)
        for start in progress(starts, len(starts), description):
            batch = missing[start : start + _BATCH]
            encoded = [
                (text, row.astype(np.float16).tobytes()) for text, row in zip(batch, self.encode(batch), strict=True)
            ]
            cache.put(encoded)
            known.update(encoded)
        joined = b"".join(known[text] or b"" for text in texts)
        return np.frombuffer(joined, np.float16).reshape(len(texts), -1).astype(np.float32)
