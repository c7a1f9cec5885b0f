"""A trained network with its calibration, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import safetensors
import safetensors.torch

from cbsqa.errors import InputError
from cbsqa.models.calibration import Calibration
from cbsqa.models.inputs import TABLES
from cbsqa.models.network import Network
from cbsqa.models.protocols import Shape


@dataclass
class Checkpoint:
    network: Network
    encoder: str
    calibration: Calibration

    def save(self, path: Path) -> None:
        weights = {name: weight.cpu().half().contiguous() for name, weight in self.network.state_dict().items()}
        # One entry, since safetensors writes several in an order that changes from run to run.
        about = msgspec.json.encode({"encoder": self.encoder, "calibration": self.calibration}).decode()
        draft = path.with_name(f"{path.name}.new")
        draft.write_bytes(safetensors.torch.save(weights, {"cbsqa": about}))
        draft.replace(path)

    @classmethod
    def load(cls, path: Path, shape: Shape = TABLES) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "pt") as file:
                about = msgspec.json.decode((file.metadata() or {})["cbsqa"])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            network = Network(weights["embed.project.weight"].shape[1], shape)
            network.load_state_dict(weights)
            return cls(network.eval(), about["encoder"], msgspec.convert(about["calibration"], Calibration))
        except (safetensors.SafetensorError, msgspec.MsgspecError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{path} is not a checkpoint of this version of cbsqa for this kind of index; train it again"
            ) from error
