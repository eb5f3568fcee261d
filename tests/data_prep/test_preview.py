import numpy as np
import pytest
from PIL import Image, ImageColor

from data_prep import preview
from data_prep.__main__ import main
from mxfacelm.errors import Error


def convert_with_preview(own):
    main(["pts", str(own.root), str(own.root.parent / "set"), "--preview"])
    return own.root.parent / "set.preview.png"


def test_points_are_drawn_on_the_pixels_that_they_label(own):
    xy = np.array([(12, 14), (40, 14), (26, 40)])
    pixels = np.zeros((64, 64, 3), np.uint8)
    pixels[xy[:, 1], xy[:, 0], 2] = 255
    Image.fromarray(pixels).save(own.root / "b.png")
    own.write("pts", [xy], "b.png")
    sheet = np.array(Image.open(convert_with_preview(own)))
    first_dot = np.argwhere((sheet == ImageColor.getrgb(preview.FIRST)).all(-1))
    blue = np.argwhere((sheet[:480, :480] > (-1, -1, 100)).all(-1) & (sheet[:480, :480, 0] == 0))
    pixel_size = 960 / 44
    assert abs(np.median(first_dot, 0) - blue.mean(0)).max() < pixel_size / 4


def test_only_an_unchanged_preview_of_ours_is_replaced(own):
    own.write("pts")
    path = convert_with_preview(own)
    first = path.read_bytes()
    own.write("pts", [own.xy + 3])
    assert convert_with_preview(own).read_bytes() != first
    with Image.open(path) as sheet:
        sheet.rotate(180).save(path)
    for content in path.read_bytes(), b"mine":
        path.write_bytes(content)
        with pytest.raises(Error, match="set.preview.png: is not a preview of ours"):
            convert_with_preview(own)
        assert path.read_bytes() == content
