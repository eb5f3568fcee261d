import io

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks import scenes
from mxfacelm import Error, Landmarker
from mxfacelm.inputs import jpeg
from mxfacelm.inputs.images import open_photo, read_image

SIZE = 1283, 963  # No reduction divides these sides.
STORING = {
    1: lambda image: image,
    2: np.fliplr,
    3: lambda image: np.rot90(image, 2),
    4: np.flipud,
    5: lambda image: image.swapaxes(0, 1),
    6: np.rot90,
    7: lambda image: np.rot90(image, 2).swapaxes(0, 1),
    8: lambda image: np.rot90(image, -1),
}


@pytest.fixture(autouse=True)
def small_photos_count_as_large(monkeypatch):
    monkeypatch.setattr(jpeg, "MIN_REDUCED_PIXELS", 10_000)


@pytest.fixture(scope="module")
def landmarker():
    return Landmarker(min_face=40)


def encoded(image, orientation=1, **options):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    stored = np.ascontiguousarray(STORING[orientation](image))
    Image.fromarray(stored).save(file, "JPEG", quality=95, exif=exif, **options)
    return file.getvalue()


def portrait(face=300):
    return scenes.scene(SIZE, [(0, 640, 480, face)])


def is_decoded_whole(photo):
    return "image" in vars(photo)


def distance(a, b):
    """Return the mean distance between all points of two results, in percent of the face's size."""
    assert len(a) == len(b) == 1
    offsets = [a.points - b.points, a.points_2d - b.points_2d, a.pupils - b.pupils]
    largest = max(np.linalg.norm(each, axis=-1).mean() for each in offsets)
    return 100 * largest / scenes.face_size(b.points[0])


@pytest.mark.parametrize("factor", [2, 4, 8])
@pytest.mark.parametrize("orientation", STORING)
def test_a_reduced_photo_knows_its_place_in_the_whole_one(orientation, factor):
    spot = np.zeros((*SIZE[::-1], 3), np.uint8)
    spot[300:364, 500:564] = 255
    photo = open_photo(encoded(spot, orientation))
    image, used, origin = photo.reduced(at_most=factor + 0.5)
    moments = cv2.moments((image[..., 0] * (image[..., 0] > 8)).astype(np.float32))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert (photo.shape, used) == (spot.shape, factor)
    assert centre * factor + origin == pytest.approx([531.5, 331.5], abs=0.2)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_large_face_needs_only_the_reduced_photo(progressive, landmarker):
    content = encoded(portrait(), 6, progressive=progressive)
    photo = open_photo(content)
    assert distance(landmarker.detect(photo), landmarker.detect(read_image(content))) < 1
    assert not is_decoded_whole(photo)


@pytest.mark.parametrize("gain", [1, 0.15])
def test_a_small_face_is_located_in_the_whole_photo(gain, landmarker):
    content = encoded((gain * portrait(80)).astype(np.uint8))
    photo = open_photo(content)
    assert distance(landmarker.detect(photo), landmarker.detect(read_image(content))) < 1
    assert is_decoded_whole(photo)


def test_a_search_for_tiny_faces_reads_the_whole_photo():
    content, landmarker = encoded(portrait()), Landmarker(min_face=30, max_faces=1)
    assert distance(landmarker.detect(content), landmarker.detect(read_image(content))) == 0


def test_a_large_jpeg_may_lack_its_end_marker_but_no_pixels(landmarker, tmp_path):
    content, path = encoded(portrait()), tmp_path / "cut.jpg"
    assert len(landmarker.detect(content[:-2])) == 1
    path.write_bytes(content[:-2000])
    with pytest.raises(Error, match="cut.jpg: damaged image"):
        landmarker.detect(path)
