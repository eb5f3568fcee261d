"""Still pictures that are read as video."""

import cv2
import numpy as np
import pytest
from PIL import Image

from mxfacelm import Error
from mxfacelm.inputs.images import read_image
from mxfacelm.inputs.kinds import kind_of
from tests.inputs.samples import difference, pan, read_frames, read_until_error, truncate

IMAGES = pan(30, 64)[::10]


def write_pages(path, images=IMAGES, **options):
    first, *others = map(Image.fromarray, images)
    first.save(path, save_all=True, append_images=others, **options)
    return path


def write_numbered(folder, numbers):
    for number, image in zip(numbers, IMAGES, strict=True):
        Image.fromarray(image).save(folder / f"frame_{number:04d}.png")
    return folder / "frame_%04d.png"


@pytest.mark.parametrize("deep", [False, True])
def test_a_tiff_gives_every_page_as_video_and_the_first_as_a_photo(deep, tmp_path):
    path, images = tmp_path / "a.tif", [*IMAGES, IMAGES[0][:40]]
    if deep:
        cv2.imwritemulti(str(path), [image[..., ::-1].astype(np.uint16) * 4 for image in images])
    else:
        write_pages(path, images)
    assert kind_of(path) == "video"
    assert np.array_equal(read_image(path), images[0])
    for frame, image in zip(read_frames(path), images, strict=True):
        assert np.array_equal(frame.image, image)
    assert [frame.index for frame in read_frames(path, start=0.04, every=2)] == [2]


def test_a_thumbnail_is_no_page(tmp_path):
    thumbnail = Image.fromarray(IMAGES[0][::4, ::4])
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(IMAGES[0]).save(tmp_path / "a.tif", save_all=True, append_images=[thumbnail])
    assert kind_of(tmp_path / "a.tif") == "photo"


@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_truncated_tiff_gives_its_good_pages_and_then_says_so(tmp_path):
    path = truncate(write_pages(tmp_path / "a.tif"), 0.5)
    frames, message = read_until_error(path)
    assert kind_of(path) == "video" and len(frames) == 1 and "a.tif" in message


@pytest.mark.parametrize("ending", ["png", "webp", "gif"])
def test_an_animation_keeps_its_times(ending, tmp_path):
    path = write_pages(tmp_path / f"a.{ending}", duration=[100, 300, 100], lossless=True)
    frames = read_frames(path)
    assert kind_of(path) == "video"
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.4])
    assert difference(frames[2].image, IMAGES[2]) < 5


def test_numbered_files_may_start_anywhere_and_have_gaps(tmp_path):
    pattern = write_numbered(tmp_path, [17, 18, 10_000])
    assert kind_of(pattern) == "video"
    for frame, image in zip(read_frames(pattern), IMAGES, strict=True):
        assert np.array_equal(frame.image, image)


def test_a_damaged_numbered_file_is_named_after_the_others(tmp_path):
    pattern = write_numbered(tmp_path, [0, 1, 2])
    truncate(tmp_path / "frame_0001.png", 0.5)
    frames, message = read_until_error(pattern)
    assert [frame.index for frame in frames] == [0, 2] and "frame_0001.png: damaged" in message


def test_kinds_go_by_content(tmp_path):
    Image.fromarray(IMAGES[0]).save(tmp_path / "photo", "PNG")
    (tmp_path / "notes.txt").write_text("Some notes.")
    (tmp_path / "empty.jpg").touch()
    kinds = [kind_of(tmp_path / name) for name in ("photo", "notes.txt", "empty.jpg")]
    assert kinds == ["photo", None, "photo"]
    with pytest.raises(Error, match="No such file"):
        kind_of(tmp_path / "frame_%04d.png")
