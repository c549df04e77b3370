"""How a step hands out its work without knowing the engine."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

type Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]  # like `map`
