"""One real forward pass of the `paper` network, with fresh weights. It needs about 12 GB."""

import resource
import time

import torch

from crackfleet.fusion.classifier import to_batch
from crackfleet.fusion.network import FusionNetwork
from crackfleet.fusion.settings import Fusion
from crackfleet.fusion.windows import cut_window
from crackfleet.states import Limits, State
from crackfleet.synthetic.scenes import Scene


def saved_bytes(settings: Fusion, batch: tuple[torch.Tensor, ...]) -> int:
    """What one window leaves for the backward pass in float32, counted on the meta device."""
    kept: dict[int, torch.Tensor] = {}

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        base = tensor if tensor._base is None else tensor._base
        if not isinstance(base, torch.nn.Parameter):
            kept[id(base)] = base
        return tensor

    with torch.device("meta"), torch.autograd.graph.saved_tensors_hooks(keep, lambda x: x):
        FusionNetwork(settings.framing, settings.architecture)(*(part.to("meta") for part in batch))
    return sum(tensor.nbytes for tensor in kept.values())


def main() -> None:
    settings = Fusion(preset="paper")
    frames = list(Scene((0,), State.MEDIUM, Limits().reinforced, (480, 640)).frames())
    batch = to_batch([cut_window(frames, settings.framing)])
    print(f"kept for the backward pass: {saved_bytes(settings, batch) / 1e9:.1f} GB a window")
    network = FusionNetwork(settings.framing, settings.architecture).eval()
    started = time.perf_counter()
    with torch.inference_mode():
        probabilities = network(*batch).softmax(dim=1)[0].tolist()
    print(f"{sum(weight.numel() for weight in network.parameters()):,} parameters")
    print(f"probabilities {probabilities} in {time.perf_counter() - started:.0f} s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
