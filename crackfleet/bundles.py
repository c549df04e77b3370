"""Saves and loads model bundles: folders with weights, settings, metrics and credits."""

import functools
import hashlib
import importlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from crackfleet.errors import BadFileError, MissingError, UsageError
from crackfleet.settings_base import explain
from crackfleet.storage import Location, Where, locate

FORMAT_VERSION = 1
CARD = "bundle.json"
WEIGHTS = "weights.safetensors"
_CONVERTER = "openvino.tools.ovc"
SHIPPED = Path(__file__).parent / "models"

type _Json = dict[str, Any]


class _Version(BaseModel):
    format_version: int


class Card(_Version):
    """The content of bundle.json, which describes a model and lists the hashes of its files."""

    kind: str
    settings: dict[str, Any]
    metrics: dict[str, Any]
    credits: tuple[str, ...]
    sha256: dict[str, str]  # of each file in the bundle

    def version(self, *others: object) -> str:
        """Returns a name that changes with the weights, and with `others` that decide a result."""
        parts = json.dumps([self.sha256, *others], sort_keys=True)
        return f"{self.kind}-{hashlib.sha256(parts.encode()).hexdigest()[:10]}"


@dataclass(frozen=True)
class Bundle:
    """A model's card and files, held in memory for workers that cannot see its folder."""

    card: Card
    files: dict[str, bytes]

    def save(self, where: Where) -> None:
        folder = locate(where)
        for name, data in self.files.items():
            (folder / name).write(data)
        (folder / CARD).write(self.card.model_dump_json(indent=1).encode() + b"\n")


def make_bundle(
    kind: str, files: dict[str, bytes], settings: _Json, metrics: _Json, credits: tuple[str, ...]
) -> Bundle:
    card = Card(
        format_version=FORMAT_VERSION,
        kind=kind,
        settings=settings,
        metrics=metrics,
        credits=credits,
        sha256={name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
    )
    return Bundle(card, files)


def load_bundle(kind: str, where: Where | None = None) -> Bundle:
    """Loads and verifies the bundle at `where`, or the shipped one for None or "shipped"."""
    folder, card = _folder(kind, where), load_card(kind, where)
    files = {name: (folder / name).read() for name in card.sha256}
    for name, data in files.items():
        if hashlib.sha256(data).hexdigest() != card.sha256[name]:
            raise BadFileError(f"{folder / name}: it differs from {CARD}; copy the bundle again")
    return Bundle(card, files)


def load_card(kind: str, where: Where | None = None) -> Card:
    """Reads a bundle's card without its weights, and checks that it is of this `kind`."""
    folder = _folder(kind, where)
    try:
        text = (folder / CARD).read()
        if _Version.model_validate_json(text).format_version > FORMAT_VERSION:
            raise BadFileError(f"{folder}: a newer release wrote this bundle; upgrade crackfleet")
        card = Card.model_validate_json(text)
    except MissingError:
        raise UsageError(f"{folder}: not a model bundle, since it has no {CARD}") from None
    except ValidationError as error:
        raise BadFileError(f"{folder / CARD}: {explain(error)}") from None
    if card.kind != kind:
        raise UsageError(f"{folder}: this is a {card.kind} bundle; a {kind} bundle is needed")
    return card


def _folder(kind: str, where: Where | None) -> Location:
    return locate(where if where and where != "shipped" else SHIPPED / kind)


@functools.lru_cache(maxsize=4)
def compile_onnx(onnx: bytes, threads: int, shape: tuple[int, ...] | None = None) -> Any:
    """Compiles a network for the CPU. With a `shape`, it takes only input of that shape."""
    if "openvino" not in sys.modules:  # importing its optional converter sends a usage event
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
        importlib.import_module("openvino")
        del sys.modules[_CONVERTER]
    import openvino

    core = openvino.Core()
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # for the layers that are not 8-bit
        "ENABLE_CPU_PINNING": False,  # or every worker would take the first core
        "SNIPPETS_MODE": "DISABLE",  # the same kernels, and so the same answer, with any `shape`
    }
    model = core.read_model(onnx)
    if shape:
        model.reshape(list(shape))
    return core.compile_model(model, "CPU", options)
