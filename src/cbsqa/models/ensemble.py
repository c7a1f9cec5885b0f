"""Networks that were trained from different seeds, asked as one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cbsqa.models.architecture import FrozenNetwork, ReadQuestion
from cbsqa.models.batches import QuestionBatch, StepBatch
from cbsqa.models.protocols import Shape
from cbsqa.retrieval.search_index import Array


class Ensemble:
    def __init__(self, networks: Sequence[FrozenNetwork]) -> None:
        self.networks = networks

    @classmethod
    def of_weights(cls, weights: Mapping[str, Array], shape: Shape) -> "Ensemble":
        by_network: dict[str, dict[str, Array]] = defaultdict(dict)
        for name, weight in weights.items():
            number, _, own = name.rpartition("/")
            by_network[number][own] = weight
        return cls([FrozenNetwork(by_network[number], shape) for number in sorted({"", *by_network})])

    @property
    def weights(self) -> dict[str, Array]:
        """The names of each further network start with its number."""
        prefixes = ["", *(f"{number}/" for number in range(1, len(self.networks)))]
        pairs = zip(prefixes, self.networks, strict=True)
        return {prefix + name: weight for prefix, own in pairs for name, weight in own.weights.items()}

    def read(self, batch: QuestionBatch) -> list[ReadQuestion]:
        return [network.read(batch) for network in self.networks]

    def __call__(self, reads: Sequence[ReadQuestion], batch: StepBatch) -> Array:
        """The logarithm of each row's mean probability."""
        scores = [network(read, batch) for network, read in zip(self.networks, reads, strict=True)]
        return np.logaddexp.reduce(scores) - np.float32(np.log(len(scores)))
