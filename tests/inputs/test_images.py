import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mxfacelm import Error
from mxfacelm.inputs.images import read_image
from tests.inputs.samples import PHOTOS, difference
from tests.inputs.variants import ARRAYS, PHOTO_FILES, RGB


@pytest.mark.parametrize("name", PHOTO_FILES)
def test_files_read_as_displayed(name, tmp_path):
    write, expected, loss = PHOTO_FILES[name]
    write(tmp_path / name)
    assert difference(read_image(tmp_path / name), expected) <= loss


@pytest.mark.parametrize("name", ["exif6.jpg", "exif6.tif", "cmyk.jpg", "grey16.png"])
def test_a_pil_image_reads_like_its_file_every_time(name, tmp_path):
    PHOTO_FILES[name][0](tmp_path / name)
    with Image.open(tmp_path / name) as image:
        for _ in range(2):
            assert np.array_equal(read_image(image, bgr=True), read_image(tmp_path / name))


@pytest.mark.parametrize("bgr", [False, True])
@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(name, bgr):
    array, expected = ARRAYS[name]
    image = read_image(array, bgr)
    assert image.dtype == np.uint8
    assert np.array_equal(cv2.copyTo(image, None), expected[..., ::-1] if bgr else expected)


@pytest.mark.parametrize("name", ["window", "read-only"])
def test_a_clean_array_is_not_copied(name):
    assert read_image(ARRAYS[name][0]) is ARRAYS[name][0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RGB / 127.5 - 1, "from -1 to 1"),
        (RGB / 100, "can't tell black and white"),
        (RGB * np.nan, "can't tell black and white"),
        (RGB.astype(np.int32) * 1000, "can't tell black and white"),
        (RGB.transpose(2, 0, 1), r"not \(3, 224, 192\)"),
        (RGB[None], "shape"),
        (RGB[:0], "shape"),
        (RGB.astype(complex), "complex"),
        (None, "not NoneType"),
    ],
)
def test_doubtful_arrays_get_a_message(source, message):
    with pytest.raises(Error, match=message):
        read_image(source)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "empty file"),
        (b"<html>Not found</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        ((PHOTOS / "astronaut.jpg").read_bytes()[:9000], "damaged image"),
    ],
    ids=["missing", "empty", "text", "PostScript", "truncated"],
)
def test_bad_files_are_named(content, message, tmp_path):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(Error, match=f"a.jpg: {message}"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore:::PIL")
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([".jpg", ".png", ".tif", ".webp", ".bmp"]),
    st.dictionaries(st.integers(0, 10_000), st.integers(0, 255), min_size=1, max_size=4),
)
def test_damage_gives_an_image_or_an_error(tmp_path_factory, ending, changes):
    data = cv2.imencode(ending, RGB[:12, :12])[1]
    for place, value in changes.items():
        data[place % len(data)] = value
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data)
    try:
        assert read_image(path).shape[2] == 3
    except Error as error:
        assert str(error).startswith(f"{path}: ")


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
@pytest.mark.parametrize(
    ("side", "message"),
    [(60_000, "limit of 256 megapixels"), (17_000, "limit of 256"), (15_000, "not enough memory")],
)
def test_a_decompression_bomb_under_a_memory_cap(side, message, tmp_path):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    body = chunk(b"IDAT" + zlib.compress(bytes(10**6))) + chunk(b"IEND")
    (tmp_path / "bomb.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + body)
    program = """
import resource, sys
from mxfacelm.inputs import images
from mxfacelm.inputs import stills
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
images.read_image(sys.argv[1])
"""
    command = [sys.executable, "-c", program, tmp_path / "bomb.png"]
    assert (
        message in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    )
