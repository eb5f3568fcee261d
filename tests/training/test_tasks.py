from dataclasses import replace

import cv2
import numpy as np
import pytest

from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets.compat import mx
from mxfacelm.training.data import Samples
from mxfacelm.training.engines import Hardware
from mxfacelm.training.labels import complete_labels
from mxfacelm.training.loop import fit
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.run import make_task
from mxfacelm.training.task import Data, load_teacher
from mxfacelm.training.tasks import maps as task
from mxfacelm.training.tasks.detector import cell_targets
from mxfacelm.training.windows import Windows, scene_faces
from mxfacelm.vision.finder import misfit
from mxfacelm.vision.locators.maps import peaks

POINTS = np.random.default_rng(0).uniform(-0.4, 0.4, (1, 68, 3))


def test_the_paper_recipe_is_the_papers():
    recipe = RECIPES["paper"]
    assert (recipe.network, recipe.optimizer, recipe.loss) == ("paper", "adam", "sigmoid")
    assert (recipe.epochs, recipe.batch, recipe.weight_decay, recipe.momentum) == (
        50,
        32,
        1e-4,
        0.9,
    )
    rates = [recipe.rate(epoch / 50) for epoch in (0, 19.99, 20, 34.99, 35, 49.99)]
    assert rates == pytest.approx([4e-5, 4e-5, 4e-6, 4e-6, 4e-7, 4e-7])
    how = recipe.augmentation
    assert (how.rotation, how.scale_range, recipe.pretrained) == (50, (0.5, 1.2), None)
    assert how.colour > 0 and how.blur > 0


def test_equations_5_and_7():
    rng = np.random.default_rng(0)
    maps, targets = rng.normal(size=(2, 3, 4, 4)), rng.random((2, 3, 4, 4))
    p = 1 / (1 + np.exp(-maps))
    eq5 = -(targets * np.log(p) + (1 - targets) * np.log(1 - p)).sum((2, 3)).mean(1)
    eq7 = np.linalg.norm(maps - targets, axis=(2, 3)).mean(1)
    arrays = mx.nd, mx.nd.array(maps), mx.nd.array(targets)
    assert task.sigmoid_loss(*arrays).asnumpy() == pytest.approx(eq5, rel=1e-5)
    assert task.l2_loss(*arrays).asnumpy() == pytest.approx(eq7, rel=1e-5)


def test_targets_decode_to_their_points_as_a_full_bicubic_resize_would():
    maps = task.gaussian_maps(mx.nd, mx.nd.array(POINTS), 64, 1.0).asnumpy()[0]
    found, _ = peaks(maps[:68])
    assert found == pytest.approx(POINTS[0, :, :2], abs=1 / 256)
    for each, xy in zip(maps[:68], found, strict=True):
        full = cv2.resize(each, (256, 256), interpolation=cv2.INTER_CUBIC)
        assert (xy + 0.5) * 256 - 0.5 == pytest.approx(cv2.minMaxLoc(full)[3])
    assert maps[68] == pytest.approx(np.clip(1 - maps[:68].sum(0), 0, 1), abs=1e-5)


def test_a_detector_cell_points_at_its_face():
    targets = cell_targets(np.array([[50.0, 90, 40, 2, 1], [120, 20, 5, 0, 1]]))
    rows, columns = np.nonzero(targets[0])
    _, dx, dy, log_side, cos, sin = targets[:6, rows, columns]
    assert np.arctan2(sin, cos) == pytest.approx(2)
    assert len(rows) and 32 * np.exp(log_side) == pytest.approx(40)
    assert 8 * columns + 3.5 + 40 * dx == pytest.approx(50)
    assert 8 * rows + 3.5 + 40 * dy == pytest.approx(90)
    assert targets[6, 2, 15] == 0  # a face too small to learn is ignored, not called background


def test_a_windows_faces_lie_where_its_pixels_show_them(portraits, rocket):
    how = replace(RECIPES["detector"].augmentation, occlusion=0)
    recipe, finder = replace(RECIPES["detector"], augmentation=how), load_teacher("lite")
    scenes = Samples([rocket])
    windows = Windows(Samples(portraits), scenes, scene_faces(scenes, None), recipe)
    rng, misfits = np.random.default_rng(0), []
    for image, faces in (windows(rng) for _ in range(80)):
        for roi in (Roi(*face[:4]) for face in faces.tolist() if 50 < face[2] < 110):
            points = finder.locator(image, [roi]).points[0]
            misfits.append(misfit(roi, IBUG_68.upright_roi(points)))
    assert len(misfits) > 10 and np.percentile(misfits, 75) < 0.7


@pytest.mark.parametrize("name", ["detector", "cascade", "eyes", "appearance"])
def test_a_few_steps_lower_the_loss(name, portraits, rocket, tmp_path):
    unknown = np.empty(0)
    five = [
        replace(face, points=IBUG_68.five_points(face.points), points_2d=unknown, visible=unknown)
        for face in portraits
    ]
    samples = Samples([*portraits, *five, rocket])
    recipe = replace(RECIPES[name], batch=6, epochs=4, epoch_size=36)
    built, hardware = make_task(recipe, Data(samples, samples), [mx.cpu()]), Hardware()
    _, losses, errors, _ = np.transpose(fit(built, recipe, tmp_path, hardware, hardware.store()))
    # With two people in a batch of six, no network can pick a view's partner out of three.
    floor = np.log(3) if name == "appearance" else 0
    assert losses[-1] - floor < 0.7 * (losses[0] - floor) and np.isfinite(errors).all()


def test_a_point_that_the_head_hides_is_not_visible_and_lies_at_its_3d_point(portraits):
    flat = portraits[0].points_2d + 1
    flat[42:48] = np.nan
    labels = complete_labels([replace(portraits[0], points_2d=flat)], IBUG_68, np.array([True]))
    assert np.flatnonzero(labels.notes[0, :, 0] == 0).tolist() == list(range(42, 48))
    assert (labels.points[0, 1, 42:48, :2] == portraits[0].points[42:48, :2]).all()
    assert (labels.points[0, 1, :42, :2] == flat[:42]).all()
