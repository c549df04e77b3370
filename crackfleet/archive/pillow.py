"""Sets Pillow up for an archive's files, and puts it back as the host program had it."""

import ctypes
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from PIL import Image, UnidentifiedImageError, _imaging

from crackfleet.errors import BadFileError

_LOCK = threading.RLock()  # what is set below belongs to the whole process
_TIFF_LOG = logging.getLogger("PIL.TiffImagePlugin")
_set_tiff_handler = ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler
_set_tiff_handler.argtypes, _set_tiff_handler.restype = [ctypes.c_void_p], ctypes.c_void_p


@contextmanager
def using_pillow() -> Iterator[None]:
    """Inside this block Pillow prints nothing, and each of its errors becomes a `BadFileError`.

    Pillow's size guard is lifted, since it lies below real photos. `open_photo` has our own.
    """
    with _LOCK, warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        undo.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
        undo.callback(setattr, _TIFF_LOG, "disabled", _TIFF_LOG.disabled)
        undo.callback(_set_tiff_handler, _set_tiff_handler(None))  # libtiff prints by itself
        Image.MAX_IMAGE_PIXELS, _TIFF_LOG.disabled = None, True
        try:
            yield
        except UnidentifiedImageError:
            raise BadFileError(
                "it is not a readable JPEG, PNG, TIFF, BMP, WebP, HEIC or AVIF image"
            ) from None
        except MemoryError:
            raise
        except Exception as error:  # decoders raise many types on damaged bytes
            raise damaged(error) from error


def damaged(cause: Exception) -> BadFileError:
    return BadFileError(f"the image is truncated or damaged: {cause}")
