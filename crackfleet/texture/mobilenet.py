"""Defines MobileNetV3-Large, with the parameter names of timm's weights.

timm itself needs a torchvision built for the very same PyTorch, which not every machine has.
"""

from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import nn
from torch.nn import functional

FEATURES = 1280
# For each block of each stage: kernel, inner channels, outputs, squeezed channels, stride.
_STAGES = (
    ((3, 16, 16, 0, 1),),
    ((3, 64, 24, 0, 2), (3, 72, 24, 0, 1)),
    ((5, 72, 40, 24, 2), (5, 120, 40, 32, 1), (5, 120, 40, 32, 1)),
    ((3, 240, 80, 0, 2), (3, 200, 80, 0, 1), (3, 184, 80, 0, 1), (3, 184, 80, 0, 1)),
    ((3, 480, 112, 120, 1), (3, 672, 112, 168, 1)),
    ((5, 672, 160, 168, 2), (5, 960, 160, 240, 1), (5, 960, 160, 240, 1)),
)
_FIRST_HARDSWISH_STAGE = 3


def _conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)


class _Gate(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        squeezed = self.conv_reduce(maps.mean((2, 3), keepdim=True)).relu()
        return maps * functional.hardsigmoid(self.conv_expand(squeezed))


def _block(inputs: int, sizes: tuple[int, ...], activation: type[nn.Module]) -> nn.Module:
    kernel, inner, outputs, squeezed, stride = sizes
    steps = [("conv_pw", _conv(inputs, inner), inner)] if inner != inputs else []
    steps.append(("conv_dw", _conv(inner, inner, kernel, stride, inner), inner))
    block = _Residual() if stride == 1 and inputs == outputs else nn.Sequential()
    for number, (name, convolution, channels) in enumerate(steps, 1):
        block.add_module(name, convolution)
        block.add_module(f"bn{number}", nn.BatchNorm2d(channels))
        block.add_module(f"act{number}", activation(inplace=True))
    if squeezed:
        block.add_module("se", _Gate(inner, squeezed))
    block.add_module("conv_pwl" if inner != inputs else "conv_pw", _conv(inner, outputs))
    block.add_module(f"bn{len(steps) + 1}", nn.BatchNorm2d(outputs))
    return block


class _Residual(nn.Sequential):
    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + super().forward(maps)  # type: ignore[no-untyped-call]


class MobileNet(nn.Module):
    """This is MobileNetV3-Large without its classifier, for grey or RGB images."""

    def __init__(self, colours: int = 1) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = _conv(colours, 16, 3, 2), nn.BatchNorm2d(16)
        self.blocks, channels = nn.Sequential(), 16
        for number, stage in enumerate(_STAGES):
            activation = nn.Hardswish if number >= _FIRST_HARDSWISH_STAGE else nn.ReLU
            blocks = nn.Sequential()
            for sizes in stage:
                blocks.append(_block(channels, sizes, activation))
                channels = sizes[2]
            self.blocks.append(blocks)
        last = nn.Sequential(OrderedDict(conv=_conv(channels, 960), bn1=nn.BatchNorm2d(960)))
        self.blocks.append(nn.Sequential(last))
        self.conv_head = nn.Conv2d(960, FEATURES, 1)

    def load_pretrained(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Loads timm's weights. For grey, which is alike in all channels, the stem's are summed."""
        own = {name: value for name, value in weights.items() if not name.startswith("classifier")}
        if self.conv_stem.in_channels == 1:
            own["conv_stem.weight"] = own["conv_stem.weight"].sum(1, True)
        self.load_state_dict(own)

    def freeze(self, stages: int) -> None:
        """Stops the first `stages` from learning, and with them the stem."""
        for part in (self.conv_stem, self.bn1, self.blocks[:stages]) if stages else ():
            part.requires_grad_(False)

    def freeze_filters(self) -> None:
        """Stops the depthwise filters from learning, which halves a CPU's time for a step."""
        for name, values in self.named_parameters():
            if "conv_dw" in name or "conv_stem" in name:
                values.requires_grad_(False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Maps (n, colours, side, side) images to (n, 1280) features."""
        maps = self.blocks(functional.hardswish(self.bn1(self.conv_stem(images))))
        pooled = functional.hardswish(maps).mean((2, 3), keepdim=True)
        return functional.hardswish(self.conv_head(pooled)).flatten(1)
