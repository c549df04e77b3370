"""Implements Muon (Jordan et al., 2024) for convolutions, which PyTorch's own Muon refuses.

It gives a small network a lower loss than AdamW in the same number of steps.
"""

import math
from typing import Any

import torch
from torch import nn

MOMENTUM = 0.95
ITERATIONS, POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)  # Newton and Schulz's, as published
STEP_SIZE = 0.2  # the root mean square of an update, which is about that of AdamW's


class Muon(torch.optim.AdamW):
    """Muon moves kernels equally far in each direction of their momentum. AdamW does the rest."""

    def __init__(self, model: nn.Module, head: nn.Module, rate: float, weight_decay: float) -> None:
        super().__init__(model.parameters(), rate, weight_decay=weight_decay, foreach=True)
        layers = (own for own in model.modules() if isinstance(own, nn.Conv2d) and own is not head)
        self._kernels = [layer.weight for layer in layers]

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for kernel in self._kernels:
            assert kernel.grad is not None
            state = self.state[kernel]
            if not state:  # AdamW wants a `step` in each state that it loads
                state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(kernel))
            ahead = kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
            update = _orthogonal(ahead.flatten(1))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            rate = group["lr"] * STEP_SIZE * math.sqrt(max(update.shape))
            kernel.sub_(update.view(kernel.shape), alpha=rate)
            kernel.grad = None
        return super().step(closure)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """Returns the matrix with all its singular values brought near one."""
    linear, cubic, quintic = POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        square = matrix @ matrix.T
        higher = torch.addmm(square, square, square, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, higher, matrix, beta=linear)
    return matrix
