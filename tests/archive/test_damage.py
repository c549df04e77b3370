"""Whatever has happened to a file, it ends as `scored` or `rejected`."""

import io
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image

from crackfleet.archive.photos import decode_grey, open_photo
from crackfleet.archive.tags import read_tags
from crackfleet.archive.videos import Video
from crackfleet.errors import BadFileError
from crackfleet.records import Frame
from tests.filming import write_video
from tests.site import need, photo


def saved(kind, image=None, **options):
    buffer = io.BytesIO()
    (image or Image.open(io.BytesIO(photo())).resize((192, 144))).save(buffer, kind, **options)
    return buffer.getvalue()


def damaged(rng, data):
    data = bytearray(data)
    at = int(len(data) * rng.random() ** 3)  # mostly in the headers
    how = rng.integers(4)
    if how == 0:
        return bytes(data[: len(data) - at - 1])
    data[at : at + (how != 1) * 8] = rng.bytes(8) if how < 3 else b"\xff" * 8
    return bytes(data)


def heic(folder, *options):
    (folder / "a.jpg").write_bytes(photo())
    program = need("heif-enc", "install libheif's examples to test HEIC")
    subprocess.run(
        [program, "-q", "90", *options, folder / "a.jpg"], check=True, capture_output=True
    )
    return (folder / "a.heic").read_bytes()


def test_heic_and_avif_give_the_crack_of_the_jpeg(site, tmp_path):
    site.put("1/2026-05-04/a.jpg", photo())
    site.put("2/2026-05-04/IMG_0001.HEIC", heic(tmp_path))
    site.put("3/2026-05-04/a.avif", saved("AVIF", Image.open(io.BytesIO(photo())), speed=10))
    site.score()
    assert [row["width_px"] for row in site.rows("cracks")] == pytest.approx([6] * 3, abs=0.25)


def test_what_lies_under_a_clear_area_is_not_seen():
    pixels = np.dstack([decode_grey(photo()), np.full((384, 512), 255, np.uint8)])
    pixels[:, :200] = 0
    grey = decode_grey(saved("PNG", Image.fromarray(pixels)))
    assert np.array_equal(grey[:, 200:], pixels[:, 200:, 0])
    assert grey[:, :200].mean() == pytest.approx(grey[:, 200:].mean(), abs=1)


def test_a_videos_rotation_flag_is_followed(tmp_path):
    frame = np.zeros((48, 64, 3), np.uint8)
    frame[:16, :16] = 255
    data = write_video(tmp_path / "a.mp4", [Frame(0, frame)] * 2).read_bytes()
    level, turned = (
        struct.pack(">9i", a << 16, b << 16, 0, -b << 16, a << 16, 0, 0, 0, 1 << 30)
        for a, b in ((1, 0), (0, 1))
    )
    head, name, tail = data.partition(b"tkhd")
    (tmp_path / "b.mp4").write_bytes(head + name + tail.replace(level, turned, 1))
    upright = next(Video(tmp_path / "b.mp4").frames())
    assert np.abs(upright.astype(int) - np.rot90(frame, -1)).mean() < 5


def test_damaged_copies_never_fail(site, tmp_path):
    rng, grey = np.random.default_rng(0), decode_grey(photo())[:96, :128]
    video = write_video(tmp_path / "a.mp4", [Frame(0, np.dstack([grey] * 3))] * 5).read_bytes()
    kinds = {kind.lower(): saved(kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "BMP")}
    kinds |= {"jpg": saved("JPEG", progressive=True), "heic": heic(tmp_path), "mp4": video}
    for suffix, data in kinds.items():
        for number in range(15):
            site.put(f"{suffix}{number}/2026-05-04/a.{suffix}", damaged(rng, data))
    site.score()
    faults = {
        row["path"]: row["reason"] for row in site.rows("observations") if row["status"] == "failed"
    }
    assert faults == {}
    assert set(site.column("status").values()) == {"scored", "rejected"}


@pytest.mark.parametrize(
    ("kind", "options"),
    [("JPEG", {}), ("PNG", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})],
)
def test_a_damaged_file_prints_nothing(kind, options, capfd, caplog, recwarn):
    rng, data, refused = np.random.default_rng(0), saved(kind, **options), 0
    for _ in range(150):
        broken = damaged(rng, data)
        try:
            read_tags(open_photo(broken))
            decode_grey(broken)
        except BadFileError:
            refused += 1
    assert refused
    assert (capfd.readouterr().err, caplog.records, recwarn.list) == ("", [], [])
