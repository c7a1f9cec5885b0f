"""The frozen sentence encoder, run from a quantised ONNX copy so that asking imports no transformers."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import filelock
import numpy as np
import numpy.typing as npt
import onnxruntime
from tokenizers import Tokenizer

from cbsqa.errors import IndexUnusableError
from cbsqa.progress import Progress, silent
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
        if not model.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self._folder / "export.lock"):
                for _ in progress([] if model.exists() else [model], 1, "Preparing the encoder (once)"):
                    from cbsqa.retrieval.encoder_export import export_encoder

                    export_encoder(self.name, model)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        except Exception as error:  # Neither library's errors have a narrower base class.
            raise IndexUnusableError(
                f"The prepared encoder is damaged; delete {self._folder}, and it is made again"
            ) from error

    def encode(self, texts: Sequence[str]) -> Floats:
        """Vectors of length one."""
        encodings = self._tokenizer.encode_batch(list(texts)) if len(texts) > 1 else [self._tokenizer.encode(texts[0])]
        inputs = {"ids": [item.ids for item in encodings], "mask": [item.attention_mask for item in encodings]}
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
