"""A loaded fusion bundle that turns windows into probabilities."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
import torch
from safetensors.torch import load

from crackfleet.bundles import WEIGHTS, Bundle
from crackfleet.fusion.network import FusionNetwork
from crackfleet.fusion.settings import Architecture, Framing
from crackfleet.fusion.windows import Window
from crackfleet.states import RATED

BATCH_PIXELS = 256**2  # of one frame of each window: small windows go together, large ones alone


def load_network(bundle: Bundle) -> FusionNetwork:
    settings = bundle.card.settings
    with torch.device("meta"):  # nothing is allocated, since the weights take its place
        network = FusionNetwork(
            Framing(**settings["framing"]), Architecture(**settings["architecture"])
        )
    network.load_state_dict(load(bundle.files[WEIGHTS]), assign=True)
    return network


def to_batch(windows: Sequence[Window]) -> tuple[torch.Tensor, ...]:
    return tuple(torch.from_numpy(np.stack(part)) for part in zip(*windows, strict=True))


class Classifier:
    def __init__(self, bundle: Bundle, gpu: bool = False) -> None:
        self.framing = Framing(**bundle.card.settings["framing"])
        self._batch_size = max(1, BATCH_PIXELS // self.framing.side_px**2)
        self._device = "cuda" if gpu and torch.cuda.is_available() else "cpu"
        self._network = load_network(bundle).eval().to(self._device)

    @torch.inference_mode()
    def __call__(self, windows: Sequence[Window]) -> np.ndarray:
        """(n, 4) probabilities of none, micro, medium and macro."""
        with torch.autocast(self._device, torch.float16, enabled=self._device == "cuda"):
            logits = self._network(*(part.to(self._device) for part in to_batch(windows)))
        return logits.double().softmax(dim=1).cpu().numpy()

    def judge(self, windows: Iterable[Window]) -> np.ndarray | None:
        """A clip's four probabilities: its worst window's, by likeliest state and then by expected
        severity. A mean would hide a crack that the camera passes in a second."""
        severities = np.arange(len(RATED))
        return max(
            self.each(windows), key=lambda own: (own.argmax(), own @ severities), default=None
        )

    def each(self, windows: Iterable[Window]) -> Iterator[np.ndarray]:
        for batch in batched(windows, self._batch_size, strict=False):
            yield from self(batch)
