import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from crackfleet.archive.photos import decode_colour, decode_grey, open_photo
from crackfleet.archive.tags import read_tags
from crackfleet.errors import BadFileError
from tests.site import photo


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_comes_out_as_a_viewer_shows_it(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(Image.open(io.BytesIO(photo())).convert("RGB"), kind, exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert np.array_equal(decode_colour(data), shown)
    assert np.array_equal(decode_grey(data), shown[..., 0])


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("CMYK", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("P", "PNG", {}),
        ("RGBA", "PNG", {}),
        ("I;16", "TIFF", {}),
        ("RGB", "WEBP", {}),
        ("RGB", "BMP", {}),
    ],
)
def test_other_encodings_give_the_same_picture(mode, kind, options):
    grey = decode_grey(photo())
    image = (
        Image.fromarray(grey.astype(np.uint16) * 16)
        if mode == "I;16"
        else Image.fromarray(grey).convert(mode)
    )
    assert (
        np.corrcoef(decode_grey(saved(image, kind, **options)).ravel(), grey.ravel())[0, 1] > 0.97
    )


@given(st.floats(0, 0.98), st.sampled_from([b"", b"\xff\xd9"]))
def test_a_jpeg_cut_anywhere_is_rejected(share, ending):
    with pytest.raises(BadFileError):
        decode_grey(photo()[: int(share * len(photo()))] + ending)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_download_that_left_zeros_is_rejected(share):
    with pytest.raises(BadFileError):
        decode_grey(photo()[: int(share * len(photo()))].ljust(len(photo()), b"\0"))


def test_a_cameras_quirks_are_not_damage():
    padded = photo().replace(b"\xff\xdb", b"\0\0\xff\xdb", 1) + b"a maker's trailer"
    assert np.array_equal(decode_grey(padded), decode_grey(photo()))


@given(
    st.sampled_from(["JPEG", "PNG", "TIFF"]), st.integers(0, 400), st.binary(min_size=1, max_size=8)
)
def test_a_damaged_header_never_crashes(kind, at, noise):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "DJI"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLength] = 8.8
    data = saved(Image.fromarray(decode_grey(photo())[:64, :64]), kind, exif=exif)
    data = data[:at] + noise + data[at + len(noise) :]
    try:
        read_tags(open_photo(data))
        grey = decode_grey(data)
    except BadFileError:
        return
    assert (grey.ndim, grey.dtype) == (2, np.uint8)


def test_a_huge_photo_is_refused_from_its_header():
    size = photo().index(b"\xff\xc0") + 5
    with pytest.raises(BadFileError, match="limit"):
        open_photo(photo()[:size] + struct.pack(">HH", 60_000, 60_000) + photo()[size + 4 :])
