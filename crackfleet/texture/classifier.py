"""Runs a texture bundle of the paper's forms, which read one grey square. It needs no PyTorch."""

from collections.abc import Callable

import numpy as np
from safetensors.numpy import load

from crackfleet.bundles import Bundle, compile_onnx
from crackfleet.records import CRACK, STRETCH_CLASSES, LineKind
from crackfleet.texture.views import square

NETWORK, VOCABULARY = "network.onnx", "words.safetensors"
SQUARE_PX, SQUARE_WIDTHS = 128, 12  # a line is shown in the larger of these


class TextureClassifier:
    """A loaded texture bundle tells how likely squares of a photo are to show a crack."""

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        stated = bundle.card.settings
        self.side_px, self._words = stated["side_px"], None
        self._request = compile_onnx(bundle.files[NETWORK], threads).create_infer_request()
        if VOCABULARY in bundle.files:
            from crackfleet.texture.features import restored  # scikit-learn takes a second

            self._words = restored(load(bundle.files[VOCABULARY]), stated["min_support"])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Maps (n, side, side) uint8 images to their (n,) probabilities of being cracked."""
        given = {"images": images}
        if self._words:
            given["words"] = self._words.transform(images).astype(np.float32)
        wanted = [port.any_name for port in self._request.model_inputs]
        logits = [
            self._request.infer({name: given[name][[number]] for name in wanted})[0][0]
            for number in range(len(images))
        ]
        return 1 / (1 + np.exp(-np.array(logits, float)))

    def look_at(
        self, grey: np.ndarray, colour: object
    ) -> Callable[[np.ndarray, float], np.ndarray]:
        """Returns a look at a grey photo's lines. This form cannot say what else a line is."""

        def look(spot: np.ndarray, width_px: float) -> np.ndarray:
            view = square(grey, spot, max(SQUARE_PX, SQUARE_WIDTHS * width_px), self.side_px)
            cracked = float(self(view[None])[0])
            shares = {CRACK: cracked, LineKind.OTHER: 1 - cracked}
            return np.array([shares.get(name, 0.0) for name in STRETCH_CLASSES])

        return look
