"""Trained networks with their calibration, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from cbsqa.errors import InputError
from cbsqa.models.calibration import Calibration
from cbsqa.models.ensemble import Ensemble
from cbsqa.models.inputs import TABLES
from cbsqa.models.protocols import Shape


@dataclass
class Checkpoint:
    network: Ensemble
    encoder: str
    calibration: Calibration

    def save(self, path: Path) -> None:
        weights = {name: weight.astype(np.float16, order="C") for name, weight in self.network.weights.items()}
        # One entry, since safetensors writes several in an order that changes from run to run.
        about = msgspec.json.encode({"encoder": self.encoder, "calibration": self.calibration}).decode()
        draft = path.with_name(f"{path.name}.new")
        draft.write_bytes(safetensors.numpy.save(weights, {"cbsqa": about}))
        draft.replace(path)

    @classmethod
    def load(cls, path: Path, shape: Shape = TABLES) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "np") as file:
                about = msgspec.json.decode((file.metadata() or {})["cbsqa"])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            network = Ensemble.of_weights(weights, shape)
            return cls(network, about["encoder"], msgspec.convert(about["calibration"], Calibration))
        except (safetensors.SafetensorError, msgspec.MsgspecError, LookupError, TypeError) as error:
            raise InputError(
                f"{path} is not a checkpoint of this version of cbsqa for this kind of index; train it again"
            ) from error
