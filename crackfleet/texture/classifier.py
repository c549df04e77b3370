"""Runs a trained texture bundle. It needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from safetensors.numpy import load

from crackfleet.bundles import Bundle, compile_onnx
from crackfleet.records import Crack
from crackfleet.texture.squares import views

NETWORK, VOCABULARY = "network.onnx", "words.safetensors"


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

    def review(self, grey: np.ndarray, cracks: Sequence[Crack]) -> list[Crack]:
        """Returns each crack with its `texture_probability`, which is the mean over its views."""
        if not cracks:
            return []
        shown = [views(grey, crack, self.side_px) for crack in cracks]
        found = np.split(self(np.concatenate(shown)), np.cumsum([len(own) for own in shown[:-1]]))
        return [
            replace(crack, texture_probability=round(float(own.mean()), 4))
            for crack, own in zip(cracks, found, strict=True)
        ]
