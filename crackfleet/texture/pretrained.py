"""Reads MobileNetV3's ImageNet weights from a folder or from the model hub."""

import re
from pathlib import Path

from crackfleet.errors import CrackfleetError, MissingError, UsageError
from crackfleet.host import environment
from crackfleet.storage import locate

FILE = "model.safetensors"


def read_pretrained(name: str) -> bytes:
    """Returns the weights from the folder of this name, or else from the hub's model of this name.

    The hub is asked only if its cache lacks the file.
    """
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) or Path(name).exists():
        try:
            return (locate(name) / FILE).read()
        except MissingError as error:
            raise UsageError(f"train_texture.pretrained: {error}") from None
    with environment(HF_HUB_DISABLE_TELEMETRY="1"):  # read once, on import
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, FILE)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, FILE)).read_bytes()
    except Exception as error:  # the hub's errors have no common base
        raise CrackfleetError(
            f"cannot fetch {name} from the model hub ({type(error).__name__}); put its {FILE} in a "
            "folder, and name that as train_texture.pretrained"
        ) from None
