"""Defines the texture model's network."""

import math

import torch
from torch import nn
from torch.nn import functional

from crackfleet.texture.mobilenet import FEATURES, MobileNet
from crackfleet.texture.settings import TextureTraining

SPREAD = 0.12  # of grey values from 0 to 1, to one unit of input
WORD_FEATURES = 64


class TextureNetwork(nn.Module):
    """Runs MobileNetV3 on the selected words, on the image, or on both."""

    def __init__(self, settings: TextureTraining) -> None:
        super().__init__()
        self._inputs, self._side_px = settings.inputs, settings.side_px
        self.body, joined = MobileNet(), FEATURES
        if settings.inputs != "image":
            self.standardise = nn.BatchNorm1d(settings.words, eps=1e-3, affine=False)
        if settings.inputs == "both":
            self.words = nn.Sequential(nn.Linear(settings.words, WORD_FEATURES), nn.ReLU())
            joined += WORD_FEATURES
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(joined, 1))

    def forward(self, images: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """Maps (n, side, side) uint8 and (n, words) shares to (n,) logits of being cracked."""
        precision = self.body.conv_stem.weight.dtype
        if self._inputs != "image":
            words = self.standardise(words.sqrt().to(precision))
        if self._inputs == "words":
            picture = self._as_picture(words)
        else:
            grey = images[:, None].to(precision) / 255
            picture = (grey - grey.mean((2, 3), keepdim=True)) / SPREAD
        features = self.body(picture)
        if self._inputs == "both":
            features = torch.cat([features, self.words(words)], dim=1)
        return self.head(features)[:, 0].float()

    def _as_picture(self, words: torch.Tensor) -> torch.Tensor:
        """Lays the words row by row on the smallest square grid, each as a block of one shade."""
        count = self.standardise.num_features
        across = math.ceil(math.sqrt(count))
        grid = functional.pad(words, (0, across**2 - count)).view(-1, 1, across, across)
        return functional.interpolate(grid, (self._side_px, self._side_px))
