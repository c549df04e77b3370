"""Weighs the edges between patches, and propagates values along them.

A node meets only those within three patches, so the adjacency is kept as 29 weights a node, and
never as a matrix.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch.nn import functional

REACH = 3  # in patches: the paper's 48 px
_STEPS = range(-REACH, REACH + 1)
STENCIL = tuple((dy, dx) for dy in _STEPS for dx in _STEPS if dy**2 + dx**2 <= REACH**2)
MIN_SIGMA_SQUARED = 1e-6  # a flat frame has no deviation to divide by


@torch.no_grad()
def adjacency(nodes: torch.Tensor) -> torch.Tensor:
    """Returns D^-1/2 (A + I) D^-1/2 for standardised (n, rows, columns, 8), as a plane an offset.

    A is exp(-|xi - xj| / sigma^2), where sigma is the features' mean deviation over the frame.
    """
    sigma = nodes.std(dim=(1, 2), correction=0, keepdim=True).mean(dim=3, keepdim=True)
    distances = torch.stack(
        [(nodes - other).square_().sum(dim=3, keepdim=True) for other in _neighbours(nodes)]
    ).sqrt_()
    weights = distances.div_(-sigma.square().clamp(min=MIN_SIGMA_SQUARED)).exp_()
    weights *= torch.stack(list(_neighbours(torch.ones_like(nodes[:1, ..., :1]))))
    weights[STENCIL.index((0, 0))] += 1
    scale = weights.sum(dim=0).rsqrt()
    for weight, other in zip(weights, _neighbours(scale), strict=True):
        weight *= scale * other
    return weights


def propagate(weights: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Multiplies (n, rows, columns, channels) values by the adjacency."""
    return _Propagation.apply(weights, values.to(weights.dtype))


class _Propagation(torch.autograd.Function):
    """Multiplies by the adjacency, which is symmetric, so the gradient is the same product."""

    @staticmethod
    def forward(ctx: Any, weights: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        ctx.weights = weights
        total = torch.zeros_like(values)
        for weight, other in zip(weights, _neighbours(values), strict=True):
            total.addcmul_(weight, other)
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, propagate(ctx.weights, gradients[0])


def _neighbours(values: torch.Tensor) -> Iterator[torch.Tensor]:
    """Yields every node's neighbour at each offset of the stencil, with zero outside the frame."""
    rows, columns = values.shape[1:3]
    padded = functional.pad(values, (0, 0, *(REACH,) * 4))
    for down, across in STENCIL:
        yield padded.narrow(1, REACH + down, rows).narrow(2, REACH + across, columns)
