import io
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
from tests.inputs.variants import ARRAYS, GREY, GREY_RGB, PHOTO_FILES, RGB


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


@pytest.mark.parametrize("name", ["exif6.jpg", "colour16.png", "float.tif", "IMG_0001.HEIC"])
def test_bytes_and_file_objects_read_like_their_file(name, tmp_path):
    PHOTO_FILES[name][0](path := tmp_path / name)
    data, expected = path.read_bytes(), read_image(path)
    inside = io.BytesIO(b"header" + data)
    inside.seek(6)
    with path.open("rb") as file:
        for source in (data, bytearray(data), memoryview(data), inside, file):
            assert np.array_equal(read_image(source), expected)
        assert not file.closed


@pytest.mark.parametrize("ending", ["png", "tif", "pnm", "jp2"])
@pytest.mark.parametrize("colour", [False, True])
def test_every_depth_in_a_sixteen_bit_file_gives_the_same_picture(ending, colour, tmp_path):
    pixels, expected = (RGB[..., ::-1], RGB) if colour else (GREY, GREY_RGB)
    for bits in range(8, 17):
        samples = np.rint(pixels[::4, ::4] / 255 * (2**bits - 1)).astype(np.uint16)
        lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if ending == "jp2" else []
        cv2.imwrite(str(path := tmp_path / f"a.{ending}"), samples, lossless)
        assert np.array_equal(read_image(path), expected[::4, ::4]), bits


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "palette.png", "deep.png", None])
def test_what_is_transparent_is_not_seen(name, tmp_path):
    source = np.dstack([RGB, np.full_like(GREY, 255)])
    source[:, :96, 3] = 0
    if name == "deep.png":
        cv2.imwrite(str(tmp_path / name), source[..., [2, 1, 0, 3]].astype(np.uint16) * 257)
    elif name:
        picture = Image.fromarray(source)
        picture = picture.quantize() if name == "palette.png" else picture
        picture.save(tmp_path / name, lossless=True, exact=True)
    image = read_image(tmp_path / name if name else source)
    assert (image[:, :96] == 255).all() and difference(image[:, 96:], RGB[:, 96:]) < 8


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("missing", [40, 2000])
def test_a_jpeg_that_lacks_pixels_is_damaged(missing, progressive):
    Image.fromarray(RGB).save(file := io.BytesIO(), "JPEG", progressive=progressive)
    with pytest.raises(Error, match="damaged image"):
        read_image(file.getvalue()[:-missing])


def write_dng(path):
    """A raw file whose first picture is a black thumbnail, as in real ones."""
    mosaic = np.empty_like(GREY)
    for y, x in np.ndindex(2, 2):
        mosaic[y::2, x::2] = RGB[y::2, x::2, y + x]
    data = ((mosaic / 255) ** 2.2 * 65535).astype("<u2").tobytes()

    def directory(tags):
        entries = [struct.pack("<HHII", tag, *tags[tag]) for tag in sorted(tags)]
        return (struct.pack("<H", len(tags)) + b"".join(entries)).ljust(256, b"\0")

    # Each tag has its type, count and value. Types 1, 3 and 4 are of 8, 16 and 32 bits.
    common = {259: (3, 1, 1), 273: (4, 1, 520), 277: (3, 1, 1), 278: (4, 1, 224)}
    thumbnail = {254: (4, 1, 1), 256: (4, 1, 8), 257: (4, 1, 8), 258: (3, 1, 8), 262: (3, 1, 1)}
    thumbnail |= {279: (4, 1, 64), 330: (4, 1, 264), 50706: (1, 4, 0x0401)}
    sensor = {254: (4, 1, 0), 256: (4, 1, 192), 257: (4, 1, 224), 258: (3, 1, 16)}
    sensor |= {262: (3, 1, 32803), 273: (4, 1, 584), 279: (4, 1, len(data))}
    sensor |= {33421: (3, 2, 0x020002), 33422: (1, 4, 0x02010100)}
    tags = directory(common | thumbnail) + directory(common | sensor)
    path.write_bytes(b"II*\0\x08\0\0\0" + tags + bytes(64) + data)
    return path


@pytest.mark.parametrize("name", ["a.dng", "renamed.tif"])
def test_a_raw_file_is_developed_from_its_sensor_data(name, tmp_path):
    image = read_image(write_dng(tmp_path / name))
    assert image.shape == RGB.shape
    assert np.corrcoef(image[..., 1].ravel(), RGB[..., 1].ravel())[0, 1] > 0.95


def test_a_raw_file_that_cannot_be_developed_is_refused_by_name(tmp_path):
    Image.fromarray(RGB).resize((16, 16)).save(tmp_path / "a.nef", "TIFF")
    with pytest.raises(Error, match="a.nef: a camera raw file"):
        read_image(tmp_path / "a.nef")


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
        (3, "not int"),
        ([[1, 2]], "not list"),
        (np.array([["a"]]), "holds numbers"),
        (b"", "empty file"),
        ("a\0.jpg", "null"),
        (io.StringIO("a"), "binary mode"),
    ],
)
def test_doubtful_arrays_get_a_message(source, message):
    with pytest.raises(Error, match=message):
        read_image(source)


def test_a_file_that_was_read_to_its_end_is_not_called_empty():
    with (PHOTOS / "astronaut.jpg").open("rb") as file, pytest.raises(Error, match="at its end"):
        file.read()
        read_image(file)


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
