"""Files as people really save them give the same records, or a message that names the place."""

import io
import json
import re
import unicodedata

import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageOps

from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import IBUG_68

KINDS = ["pts", "imglab", "coco", "results"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_line_ends_and_names_from_other_systems(own, kind, encoding):
    own.file(unicodedata.normalize("NFD", "Photos/José & co.JPG"))
    path = own.write(kind, image="josé & co.jpg")
    text = "\n" + path.read_text().replace("\n", " \r\n")
    path.unlink()
    own.file(f"labels/{path.stem}{path.suffix.upper()}", text.encode(encoding))
    own.file(f"labels/._{path.name}", b"\0\5")
    assert_array_equal(own.records(kind)[0].xy, own.xy)


@pytest.mark.parametrize("kind", ["pts", "imglab"])
def test_decimal_commas(own, kind):
    path = own.write(kind)
    path.write_text(re.sub(r"(?<=\d\d)\.(?=\d)", ",", path.read_text()))
    assert_array_equal(own.records(kind)[0].xy, own.xy)


@pytest.mark.parametrize("kind", ["coco", "results"])
def test_numbers_in_quotes(own, kind):
    path = own.write(kind)
    clean = own.records(kind)[0]
    text = path.read_text().replace('"category_id"', '"iscrowd": 0, "category_id"')
    path.write_text(json.dumps(json.loads(text, parse_int=str, parse_float=str)))
    quoted = own.records(kind)[0]
    assert_array_equal(quoted.xy, own.xy)
    assert_array_equal(quoted.visible, clean.visible)


@pytest.mark.parametrize("kind", ["imglab", "coco", "results"])
def test_windows_paths_of_another_computer(own, kind):
    own.file("one/b.jpg", own.jpeg + b"1")
    own.file("two/b.jpg", own.jpeg + b"2")
    own.write(kind, image=r"C:\Users\Me\Two\b.jpg")
    assert own.records(kind)[0].image.endswith(b"2")
    own.write(kind, image="b.jpg")
    with pytest.raises(Error, match="could be .*one/b.jpg or .*two/b.jpg"):
        own.records(kind)
    assert own.records(kind, images=own.root / "one")[0].image.endswith(b"1")


def test_a_label_does_not_borrow_the_image_of_another_folder(own):
    own.file("test/other.jpg")
    own.write("pts").rename(own.root / "test/a.pts")
    with pytest.raises(Error, match="test/a.pts: no image"):
        own.records("pts")


@pytest.mark.parametrize(
    ("kind", "line", "text", "message"),
    [
        ("pts", 5, "1 2 3", r"a.pts:5: .*expected x and y"),
        ("pts", 5, "1,5,2,5", r"a.pts:5: .*expected x and y"),
        ("pts", 5, "", "a.pts: has 67 points, but its header says 68"),
        ("imglab", 6, "<part name='1' x='?' y='2'/>", r"labels.xml:6: .*'\?'"),
        ("imglab", 6, "<part name='1' x='1'/>", "labels.xml:6: 'y' is missing"),
        ("imglab", 6, "<part name=1/>", "labels.xml: .*line 6"),
        ("coco", 4, "?", "labels.json: .*line 4"),
        ("results", 2, '{"format": 2, ?}', "a.jpg.json:2: damaged"),
        ("results", 2, '{"format": 2, "sou', "a.jpg.json:2: the file ends inside a record"),
        ("results", 2, '{"format": 3}', "a.jpg.json:2: has format 3; upgrade"),
    ],
)
def test_a_bad_line_is_named(own, kind, line, text, message):
    path = own.write(kind)
    lines = path.read_text().split("\n")
    lines[line - 1] = text
    path.write_text("\n".join(lines))
    with pytest.raises(Error, match=message):
        own.records(kind)


def photo_with_exif(own, orientation):
    """Write a 60×64 photo in which the pixels of the first 31 points hold their numbers from 1."""
    xy = own.xy[:31].round().astype(int)  # Later points would share pixels.
    pixels = np.zeros((64, 60), np.uint8)
    pixels[xy[:, 1], xy[:, 0]] = np.arange(1, 32)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = own.root / "b.png"
    Image.fromarray(pixels).save(path, exif=exif)
    with Image.open(path) as image:
        return np.array(ImageOps.exif_transpose(image))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_of_stored_pixels_turn_with_the_photo(own, orientation):
    upright = photo_with_exif(own, orientation)
    own.write("imglab", [own.xy.round()], "b.png", (60, 64))
    sample = own.records("imglab")[0]
    assert_array_equal(sample.decode()[..., 0], upright)
    x, y = sample.points_2d.astype(int).T[:, :31]
    is_mirrored = orientation in (2, 4, 5, 7)
    assert_array_equal(upright[y, x] - 1, IBUG_68.mirror[:31] if is_mirrored else range(31))


def test_exif_is_never_guessed(own):
    photo_with_exif(own, 6)
    own.write("pts", image="b.png")
    with pytest.raises(Error, match="b.png has an EXIF orientation; give --exif"):
        own.records("pts")
    assert_array_equal(own.records("pts", exif="upright")[0].xy, own.xy)
    turned = own.xy[:, ::-1] * (-1, 1) + (63, 0)
    assert_array_equal(own.records("pts", exif="stored")[0].xy, turned)
    for size, expected in ((64, 60), own.xy), ((60, 64), turned):
        own.write("coco", image="b.png", size=size)
        assert_array_equal(own.records("coco")[0].xy, expected)


def test_a_photo_that_training_cannot_decode_is_stored_as_png(own):
    pillow_heif.from_pillow(Image.open(io.BytesIO(own.jpeg))).save(own.root / "b.heic")
    own.write("pts", image="b.heic")
    sample = own.records("pts")[0]
    assert sample.image.startswith(b"\x89PNG")
    assert abs(sample.decode() - np.array(Image.open(io.BytesIO(own.jpeg)), int)).mean() < 10
