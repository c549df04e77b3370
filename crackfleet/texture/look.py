"""Runs a texture bundle as the second look. It needs no PyTorch."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from crackfleet.bundles import Bundle, compile_onnx
from crackfleet.texture.classifier import NETWORK, TextureClassifier
from crackfleet.texture.views import SHOWN_WIDTH_PX, cut_views

CLASSES = "classes"  # only the card of a bundle that reads colour views has this setting


class LookModel:
    """A loaded second look tells the class of a stretch from its two colour views."""

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        self._compile = functools.partial(compile_onnx, bundle.files[NETWORK], threads)

    @functools.cached_property
    def _request(self) -> Any:
        return self._compile().create_infer_request()

    def __call__(self, views: np.ndarray, width_px: float) -> np.ndarray:
        """Returns the probability of each class, for a line of this width in the views."""
        logits = self._request.infer([views[None], np.array([width_px], np.float32)])[0]
        return softmax(logits[0].astype(float))

    def look_at(
        self, grey: np.ndarray, colour: Callable[[], np.ndarray] | None
    ) -> Callable[[np.ndarray, float], np.ndarray]:
        """Returns a look at a photo's lines. Its colours are decoded at the first of them."""
        rgb = colour and functools.cache(colour)

        def look(spot: np.ndarray, width_px: float) -> np.ndarray:
            views = cut_views(grey, rgb() if rgb else None, spot, width_px)
            return self(views, min(width_px, SHOWN_WIDTH_PX))

        return look


def load_texture_model(bundle: Bundle, threads: int = 1) -> LookModel | TextureClassifier:
    return (LookModel if CLASSES in bundle.card.settings else TextureClassifier)(bundle, threads)
