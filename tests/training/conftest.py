from dataclasses import replace

import cv2
import numpy as np
import pytest

from mxfacelm import Landmarker
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.training.calibration import bundled_photos
from mxfacelm.training.records import write_records


@pytest.fixture(scope="session")
def portraits():
    """The two bundled portraits, cut to 192 pixels, with model-labelled points."""
    landmarker, samples = Landmarker(), []
    for photo in bundled_photos()[:2]:
        roi = Roi.of_points(landmarker.detect(photo.decode()).points[0]).scaled(1.7)
        image = crop(photo.decode(), roi, 192)
        face, png = landmarker.detect(image), cv2.imencode(".png", image[..., ::-1])[1].tobytes()
        labels = {"points_2d": face.points_2d[0], "pupils": face.five_points[0, :2]}
        samples.append(Sample(photo.name, png, face.points[0], face.boxes, **labels))
    return samples


@pytest.fixture(scope="session")
def rocket():
    """A scene without faces."""
    return bundled_photos()[3]


@pytest.fixture(scope="session")
def records(tmp_path_factory, portraits, rocket):
    """A folder with the record sets `faces` and `scenes`."""
    folder = tmp_path_factory.mktemp("records")
    write_records(portraits, folder / "faces", "portraits")
    write_records([rocket], folder / "scenes", "scenes")
    return folder


@pytest.fixture(scope="session")
def flat_labels():
    """A function that gives a face only these 2-D points, as a user's own labels do."""

    def relabel(face, points_2d):
        unknown = np.empty(0)
        return replace(face, points=unknown, visible=unknown, pupils=unknown, points_2d=points_2d)

    return relabel
