"""Each test paints a dot where a label lies, and finds it again where the moved label says."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.training import augment, occluders
from mxfacelm.training.data import Samples
from mxfacelm.training.recipe import Augmentation, Recipe
from mxfacelm.training.scenery import Scenery
from mxfacelm.training.task import Data
from mxfacelm.training.tasks.cascade import CascadeSampler
from mxfacelm.training.tasks.eyes import EyeSampler
from mxfacelm.training.tasks.points import PointsSampler

STILL = Augmentation(rotation=0, shift=0, zoom=0, colour=0, blur=0)
CHANGES = [
    {"rotation": 30}, {"shift": 0.05}, {"zoom": 0.1}, {"stretch": 0.15}, {"rough": 1},
    {"scale_range": (0.5, 1.2), "rotation": 50}, {"blur": 1}, {"sharpen": 1}, {"noise": 1},
    {"colour": 0.5},
]  # fmt: skip


def dotted(face, xy, sigma=3.0):
    """The face's sample with a black picture that has one bright dot at `xy`."""
    y, x = np.mgrid[:192, :192]
    dot = 255 * np.exp(-((x - xy[0]) ** 2 + (y - xy[1]) ** 2) / (2 * sigma**2))
    return replace(face, image=cv2.imencode(".png", dot.astype(np.uint8))[1].tobytes())


def dot_in(image):
    """The dot's centre in crop coordinates."""
    grey = np.atleast_3d(image).mean(2, dtype=np.float32)
    moments = cv2.moments((grey - (grey.max() + np.median(grey)) / 2).clip(0))
    return (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / len(image) - 0.5


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_every_augmentation_moves_the_labels_with_the_pixels(portraits, change):
    face, how, sides = portraits[0], replace(STILL, **change), set()
    image, labels = dotted(face, face.points[39]).decode(), face.points[None]
    for rng in map(np.random.default_rng, range(8)):
        crop, (points,), mirrored = augment.face_crop(image, labels, IBUG_68, 96, rng, how)
        found = dot_in(augment.degrade(crop, rng, how))
        assert found == pytest.approx(points[42 if mirrored else 39, :2], abs=0.7 / 96)
        sides.add(mirrored)
    assert sides == {False, True}


@pytest.mark.parametrize("eye", [0, 1])
def test_an_eyes_labels_move_with_its_pixels(portraits, eye):
    face = portraits[1]
    face = replace(face, pupils=face.pupils + (3, -1))
    only = face.points_2d.copy()
    only[np.s_[42:48] if eye == 0 else np.s_[36:42]] = np.nan
    face = dotted(replace(face, points_2d=only), face.pupils[eye], 1.5)
    recipe = Recipe(
        "eyes", augmentation=replace(STILL, rotation=15, shift=0.05, zoom=0.1, stretch=0.1)
    )
    sampler = EyeSampler(Samples([face]), recipe, 40)
    for rng in map(np.random.default_rng, range(8)):
        image, points, _ = sampler(0, rng)
        assert dot_in(image) == pytest.approx(points[6], abs=0.5 / 40)


def test_the_cascades_targets_move_with_its_patches(portraits):
    five = IBUG_68.five_points(portraits[0].points)
    face = replace(portraits[0], points=five, points_2d=np.empty(0), visible=np.empty(0))
    sampler = CascadeSampler(Samples([dotted(face, five[0])]))
    for index in range(6):
        patches, _, _, targets, _, _ = sampler(index, np.random.default_rng(index))
        expected = targets.reshape(-1, 2)[index % 2]  # A mirror swaps the eyes.
        assert dot_in(patches[..., 0]) == pytest.approx(expected, abs=0.5 / 39)


@pytest.mark.parametrize(
    ("occluder", "covered", "clear"),
    [(occluders.face_mask, [51, 57], [19, 24]), (occluders.sunglasses, [37, 44], [8, 57])],
)
def test_an_occluder_reports_the_points_that_it_covers(portraits, rocket, occluder, covered, clear):
    face = portraits[1]
    columns, rows = face.points_2d.T.round().astype(int)
    for rng in map(np.random.default_rng, range(8)):
        image = face.decode()
        hidden = occluder(image, face.points_2d, rocket.decode(), rng)[rows, columns] > 127
        assert hidden[covered].all() and not hidden[clear].any()
        assert (image != face.decode())[rows, columns][covered].any()


def test_covered_points_are_labelled_as_not_visible(portraits, rocket):
    white = cv2.imencode(".png", np.full((192, 192), 255, np.uint8))[1].tobytes()
    data = Data(Samples([replace(portraits[0], image=white)]), Samples([]))
    recipe = Recipe("lite", augmentation=replace(STILL, border=1))
    sampler, covered = PointsSampler(data, recipe, Scenery(96, [rocket.decode()])), 0
    for rng in map(np.random.default_rng, range(12)):
        image, points, notes, *_ = sampler(0, rng)
        columns, rows = ((points[1, :, :2].T + 0.5) * 96 - 0.5).round().astype(int)
        if notes.any():  # Some examples only teach the face score.
            assert ((image[rows, columns, 0] > 127) == notes[:, 0]).all()
            covered += (notes[:, 0] == 0).sum()
    assert covered > 20
