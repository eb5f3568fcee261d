import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mxfacelm import Error, Landmarker, export, train
from mxfacelm.runtime import store
from mxfacelm.training.config import changed, read_config
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.records import write_records
from mxfacelm.training.run import finished

TINY = ["epochs=1", "epoch_size=8", "batch=4", "validation=0", "fixed_statistics=true"]
TINY += ['options={"size": 16, "stacks": 1, "levels": 1}']


def tiny(data, folder, *settings):
    """The arguments that train a tiny hourglass for two steps."""
    return ["narrow", "--data", str(data), "-o", str(folder), "--set", *TINY, *settings]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def done(records, tmp_path_factory):
    """A finished run whose record set has since been deleted."""
    folder = tmp_path_factory.mktemp("done")
    train.main(tiny(shutil.copytree(records / "faces", folder / "data"), folder / "run"))
    shutil.rmtree(folder / "data")
    return folder / "run"


def test_a_run_exports_after_its_data_has_gone(done, portraits, tmp_path):
    assert finished(done) and {"config.json", "curve.csv", "curve.png"} <= contents(done).keys()
    export.main([str(done), "-o", str(tmp_path)])
    assert contents(tmp_path)["weights.params"] == contents(done)["weights.params"]
    face = Landmarker(tmp_path).detect(portraits[0].decode(), boxes=portraits[0].boxes)
    assert face.points.shape == (1, 68, 3)


def test_a_folder_with_another_run_is_refused(done, records):
    before = contents(done)
    with pytest.raises(Error, match="other settings"):
        train.main(tiny(records / "faces", done, "seed=5"))
    assert contents(done) == before


@pytest.mark.parametrize("text", ['{"theme": "dark"}', '{"format": 1}', "[]", "my notes"])
@pytest.mark.parametrize("name", ["config.json", "curve.csv", "model.json", "weights.params"])
def test_a_run_replaces_no_file_of_the_users(records, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(Error, match=f"{name}.*choose another folder"):
        train.main(tiny(records / "faces", tmp_path))
    assert contents(tmp_path) == {name: text.encode()}


@pytest.mark.parametrize("name", ["model.json", "model.onnx", "weights.params"])
def test_an_export_replaces_no_file_of_the_users(done, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(Error, match=f"{name}: not (ours|from this run)"):
        export.main([str(done), "-o", str(tmp_path)])
    assert contents(tmp_path) == {name: b"{}"}


def test_a_model_is_replaced_only_by_its_own_run(done, records, tmp_path):
    other = shutil.copytree(store.find("eyes"), tmp_path / "other")
    with pytest.raises(Error, match="not from this run"):
        export.main([str(done), "-o", str(other)])
    slimmed = shutil.copytree(done, tmp_path / "slimmed", ignore=lambda *_: ["checkpoint.npz"])
    with pytest.raises(Error, match="choose another folder"):
        train.main(tiny(records / "faces", slimmed))
    assert contents(other) == contents(store.find("eyes"))
    assert contents(slimmed).items() < contents(done).items()


def test_a_run_that_is_made_longer_gets_its_whole_curve(done, records, tmp_path):
    run = shutil.copytree(done, tmp_path / "run")
    config = (run / "config.json").read_text().replace('"epochs": 1', '"epochs": 2')
    (run / "config.json").write_text(config)
    train.main(["--resume", str(run), "--data", f"{records}/faces"])
    assert len((run / "curve.csv").read_text().splitlines()) == 3
    assert (run / "config.json").read_text() == config


def test_repeated_options_add_up():
    args = train.parse(["lite", "--data=a", "--data=b", "--set=epochs=1", "--set=loss=l2"])
    assert args.data == [Path("a"), Path("b")] and args.set == [("epochs", 1), ("loss", "l2")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "eyes=typo"], "typo: neither"),
        (["--set", "eyes=lite"], "not an eye model"),
        (["--set", "validation=1"], "every sample was held out"),
        (["--set", 'options={"size": 100}', "hard_negatives=null"], "can't run with the options"),
        (["--kvstore", "dist_sync"], "needs the variable DMLC_"),
    ],
)
def test_a_run_that_cannot_work_says_why_at_once(records, tmp_path, arguments, cause):
    data = ["--data", f"{records}/faces", f"{records}/scenes"]
    with pytest.raises(Error, match=cause):
        train.main(["lite", *data, "-o", str(tmp_path), *arguments])
    assert not contents(tmp_path)


def test_a_config_that_never_trained_is_replaced_unless_it_was_edited(done, records, tmp_path):
    text = (done / "config.json").read_text()
    (tmp_path / "config.json").write_text(text.replace('"epochs": 1', '"epochs": 7'))
    with pytest.raises(Error, match="other settings"):
        train.main(tiny(records / "faces", tmp_path, "seed=5"))
    (tmp_path / "config.json").write_text(text)
    train.main(tiny(records / "faces", tmp_path, "seed=5"))
    assert read_config(tmp_path).recipe.seed == 5


@pytest.mark.parametrize(
    ("recipe", "settings", "cause"),
    [
        ("lite", {"epoch": 3}, "no setting 'epoch'"),
        ("lite", {"epochs": "many"}, "epochs"),
        ("lite", {"batch": 0}, "batch"),
        ("lite", {"learning_rate": float("nan")}, "learning_rate"),
        ("lite", {"optimizer": "adamw"}, "optimizer"),
        ("lite", {"augmentation.blur": 2}, "blur"),
        ("lite", {"sigma": 2}, "does not use the setting 'sigma'"),
        ("paper", {"augmentation.occlusion": 0.5}, "does not use"),
        ("cascade", {"quantize": True}, "does not use"),
    ],
)
def test_a_wrong_setting_is_named(recipe, settings, cause):
    with pytest.raises(Error, match=cause):
        changed(RECIPES[recipe], settings)


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_passes_its_own_checks(name):
    assert changed(RECIPES[name], {}) == RECIPES[name]


def test_a_mistyped_option_is_named(records, tmp_path):
    with pytest.raises(Error, match="no option 'stack'"):
        train.main(tiny(records / "faces", tmp_path, 'options={"stack": 1}'))


def test_training_on_a_missing_gpu_gives_a_plain_message(records, tmp_path):
    with pytest.raises(Error, match="GPU"):
        train.main([*tiny(records / "faces", tmp_path), "--gpus", "63"])


def write_format_1(folder, records, **recipe):
    sets, data = [["portraits", 2], ["scenes", 1]], [f"{records}/faces", f"{records}/scenes"]
    config = {"format": 1, "recipe": recipe, "sets": sets, "init": None, "data": data}
    (folder / "config.json").write_text(json.dumps(config))


def test_a_config_of_format_1_keeps_its_names_and_defaults(records, tmp_path):
    how = {"wide": 0.2, "cover": 0.3, "blink": 0.05}
    write_format_1(tmp_path, records, network="accurate", loss="", decoys="x", augmentation=how)
    recipe = read_config(tmp_path).recipe
    assert (recipe.augmentation.rough, recipe.augmentation.occlusion) == (0.2, 0.3)
    assert (recipe.hard_negatives, recipe.eyes) == ("x", None)
    assert recipe.options["widths"] == [32, 64, 128, 160, 192] and not recipe.options["points_2d"]


@pytest.mark.filterwarnings("error:.* is not used by any computation")
def test_a_run_of_format_1_resumes_by_its_own_config(records, portraits, tmp_path):
    schedule = {"epochs": 1, "epoch_size": 4, "batch": 2, "validation": 0}
    write_format_1(tmp_path, records, network="lite", loss="", augmentation={}, **schedule)
    train.main(["--resume", str(tmp_path)])
    assert (tmp_path / "curve.csv").read_text().splitlines()[1].startswith("2,")
    face = Landmarker(tmp_path).detect(portraits[0].decode(), boxes=portraits[0].boxes)
    assert (face.points_2d == face.points[..., :2]).all() and np.isnan(face.pupils).all()


def test_a_corrected_command_trains_on_flat_labels_and_claims_no_depth(
    records, portraits, tmp_path
):
    flat = [replace(face, points=face.points * (1, 1, np.nan)) for face in portraits]
    write_records(flat, tmp_path / "in", "2-D")
    argv = ["lite", "-o", str(tmp_path / "run"), "--set", "epochs=1", "epoch_size=8", "batch=8"]
    argv += ["hard_negatives=null", "eyes=null", "quantize=false", "--data", str(tmp_path / "in")]
    with pytest.raises(Error, match="add WIDER FACE"):
        train.main(argv)
    train.main([*argv, f"{records}/scenes"])
    faces = Landmarker(tmp_path / "run").detect(flat[0].decode(), boxes=flat[0].boxes)
    assert np.isfinite(faces.points[..., :2]).all()
    assert np.isnan(faces.points[..., 2]).all() and np.isnan(faces.pose).all()


def test_two_machines_started_as_the_manual_says_end_with_the_weights_of_one(
    done, records, tmp_path
):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    cluster = {"DMLC_PS_ROOT_URI": "127.0.0.1", "DMLC_PS_ROOT_PORT": str(port)}
    cluster |= {"DMLC_NODE_HOST": "127.0.0.1", "DMLC_NUM_SERVER": "1", "DMLC_NUM_WORKER": "2"}
    work = ["-m", "mxfacelm.train", *tiny(records / "faces", tmp_path), "--kvstore", "dist_sync"]
    nodes = [
        subprocess.Popen(
            [sys.executable, *(work if role == "worker" else ["-c", "import mxfacelm.nets"])],
            env={**os.environ, **cluster, "DMLC_ROLE": role},
            cwd=Path(__file__).parents[2],
        )
        for role in ("worker", "worker", "scheduler", "server")
    ]
    try:
        assert [node.wait(timeout=70) for node in nodes] == [0, 0, 0, 0]
    finally:
        for node in nodes:
            node.kill()
    two, one = (np.load(folder / "checkpoint.npz") for folder in (tmp_path, done))
    for name in (name for name in one if name.startswith("moment0/")):
        assert two[name] == pytest.approx(
            one[name], rel=1e-2, abs=1e-3 * float(np.abs(one[name]).max())
        )
