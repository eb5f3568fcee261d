import json

import numpy as np
import pytest

from mxfacelm import Error, Landmarker, evaluate, train
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.training.config import read_config
from mxfacelm.training.records import write_records


def fine_tuned(faces, folder, mirror=None):
    write_records(faces, folder / "mine", "mine", mirror)
    argv = ["lite", "--init", "lite", "--data", f"{folder}/mine", "-o", f"{folder}/run", "--set"]
    train.main(
        [*argv, "epochs=1", "epoch_size=32", "batch=16", "learning_rate=1e-5", "quantize=false"]
    )
    return Landmarker(folder / "run")


def test_flat_labels_need_no_scenes_and_keep_depth_and_score(
    portraits, rocket, flat_labels, tmp_path, capsys
):
    landmarker = fine_tuned([flat_labels(face, face.points_2d) for face in portraits], tmp_path)
    assert read_config(tmp_path / "run").recipe.fixed_statistics
    face = landmarker.detect(portraits[0].decode())
    assert face.points[0] == pytest.approx(portraits[0].points, abs=2.5)
    assert np.isfinite(face.pupils).all() and not landmarker.detect(rocket.decode())

    capsys.readouterr()
    plot = tmp_path / "errors.png"
    evaluate.main([f"{tmp_path}/mine", "--model", f"{tmp_path}/run", "--raw", "--plot", str(plot)])
    scores = json.loads(capsys.readouterr().out)
    assert scores["found"] == 100 and scores["2d"]["nme"] < 1 and plot.exists()


@pytest.mark.parametrize("points", [[36, 45, 30, 48, 54], [0, 16, 8, 19, 24, 36, 45, 30, 57]])
def test_other_points_start_from_the_nearest_old_ones(portraits, flat_labels, tmp_path, points):
    mirror = [points.index(IBUG_68.mirror[point]) for point in points]
    faces = [flat_labels(face, face.points_2d[points]) for face in portraits]
    landmarker, image = fine_tuned(faces, tmp_path, mirror), portraits[1].decode()
    for face in landmarker.detect(image), *map(landmarker.tracker().update, [image] * 3):
        assert face.points_2d[0] == pytest.approx(faces[1].points_2d, abs=4)
        assert np.abs(face.pose).max() < 25


def test_points_of_ones_own_need_a_model_to_start_from(portraits, flat_labels, tmp_path):
    write_records(
        [flat_labels(portraits[0], portraits[0].points_2d[:3])], tmp_path / "in", "", [2, 1, 0]
    )
    with pytest.raises(Error, match="starting from a trained model"):
        train.main(["lite", "--data", f"{tmp_path}/in", "-o", f"{tmp_path}/run"])


def test_points_of_ones_own_are_not_dropped_beside_standard_ones(
    portraits, flat_labels, records, tmp_path
):
    three = flat_labels(portraits[0], portraits[0].points_2d[:3])
    write_records([three], tmp_path / "in", "", [2, 1, 0])
    data = ["--data", f"{tmp_path}/in", f"{records}/faces"]
    with pytest.raises(Error, match="same layout"):
        train.main(["lite", "--init", "lite", *data, "-o", f"{tmp_path}/run"])
