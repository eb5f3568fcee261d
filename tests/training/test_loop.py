import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Error, Landmarker, evaluate, export, train
from mxfacelm.evaluation.sample import Sample
from mxfacelm.nets.compat import gluon, mx
from mxfacelm.training import checkpoint
from mxfacelm.training.data import split
from mxfacelm.training.loop import CHECKPOINT, Task, fit
from mxfacelm.training.recipes import Recipe
from mxfacelm.training.records import Records, write_records
from mxfacelm.training.run import finished

RECIPE = Recipe("toy", batch=6, epochs=3, epoch_size=12, learning_rate=0.01, weight_decay=0.01)


class Noise:
    def __len__(self):
        return 10

    def __call__(self, index, rng):
        return (rng.standard_normal((2, 3, 3), np.float32) + np.float32(index),)


def toy(contexts, validate=lambda: 0.0):
    """A task without batch norm, whose statistics would depend on how a batch is split."""
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(4, 3, in_channels=2), gluon.nn.Dense(1, in_units=4))
    net.initialize(ctx=contexts)
    rng = np.random.default_rng(0)
    for parameter in net.collect_params().values():
        parameter.set_data(mx.nd.array(rng.normal(size=parameter.shape)))
    return Task(net, lambda x: net(x).square().sum(axis=1), Noise(), validate)


def trained(folder, recipe=RECIPE, contexts=None, store="local", **options):
    contexts = contexts or [mx.cpu()]
    task = toy(contexts, **options)
    fit(task, recipe, Path(folder), contexts, mx.kv.create(store))
    parameters = task.net.collect_params().values()
    return np.concatenate([p.list_data()[-1].asnumpy().ravel() for p in parameters])


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "muon"])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, optimizer):
    recipe = replace(
        RECIPE, optimizer=optimizer, learning_rate=1e-4 if optimizer == "sgd" else 0.01
    )
    once = iter([0.0])
    with pytest.raises(StopIteration):
        trained(tmp_path / "killed", recipe, validate=lambda: next(once))
    assert checkpoint.load(tmp_path / "killed" / CHECKPOINT, toy([mx.cpu()]).net)[0] == 2
    assert trained(tmp_path / "killed", recipe) == pytest.approx(
        trained(tmp_path / "whole", recipe)
    )


def test_two_contexts_give_the_update_of_one(tmp_path):
    two = trained(tmp_path / "two", contexts=[mx.cpu(0), mx.cpu(1)])
    assert two == pytest.approx(trained(tmp_path / "one"), abs=1e-5)


def test_two_dist_sync_workers_end_with_the_weights_of_one(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    cluster = {"DMLC_PS_ROOT_URI": "127.0.0.1", "DMLC_PS_ROOT_PORT": str(port)}
    cluster |= {"DMLC_NODE_HOST": "127.0.0.1", "DMLC_NUM_SERVER": "1", "DMLC_NUM_WORKER": "2"}
    work = f"import runpy; run = runpy.run_path({__file__!r})['trained']"
    work += f"; print(run({str(tmp_path / 'two')!r}, store='dist_sync').tolist())"
    nodes = [
        subprocess.Popen(
            [sys.executable, "-c", work if role == "worker" else "import mxfacelm.nets"],
            env={**os.environ, **cluster, "DMLC_ROLE": role},
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
        )
        for role in ("worker", "worker", "scheduler", "server")
    ]
    try:
        first, second = (json.loads(node.communicate(timeout=120)[0]) for node in nodes[:2])
    finally:
        for node in nodes:
            node.kill()
    assert first == second
    assert first == pytest.approx(trained(tmp_path / "one"), abs=1e-5)


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / CHECKPOINT).write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(Error, match="damaged checkpoint"):
        trained(tmp_path)


def test_a_group_stays_on_one_side_of_the_split():
    samples = [Sample(f"{i}", b"", group=f"face{i // 5}") for i in range(500)]
    training, held_out = ({s.group for s in side} for side in split(samples, 0.2))
    assert not training & held_out and 10 < len(held_out) < 30


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Two portraits with model-labelled points, and a scene without faces."""
    folder = tmp_path_factory.mktemp("records")
    paths = [scenes.PHOTOS / f"{name}.jpg" for name in ("grace_hopper", "astronaut", "rocket")]
    faces = [Sample(p.name, p.read_bytes(), Landmarker().detect(p).points[0]) for p in paths[:2]]
    write_records(faces, folder / "faces", "portraits")
    write_records([Sample("rocket", paths[2].read_bytes())], folder / "scenes", "scenes")
    return folder


def test_a_fine_tuned_run_works_as_a_model(records, tmp_path, capsys):
    run = tmp_path / "run"
    argv = ["lite", "--data", f"{records}/faces", f"{records}/scenes", "-o", str(run)]
    argv += ["--init", "lite", "--set", "epochs=1", "epoch_size=16", "batch=16", "validation=0"]
    train.main([*argv, "learning_rate=1e-5", "quantize=false"])
    assert {"config.json", "curve.csv", "curve.png"} <= {path.name for path in run.iterdir()}
    export.main([str(run), "-o", str(tmp_path / "model")])
    assert (tmp_path / "model/weights.params").read_bytes() == (run / "weights.params").read_bytes()

    capsys.readouterr()
    plot = tmp_path / "curve.png"
    evaluate.main([f"{records}/faces", "--model", str(run), "--raw", "--plot", str(plot)])
    scores = json.loads(capsys.readouterr().out)
    assert scores["found"] == 100 and scores["nme"] < 2 and plot.exists()
    with pytest.raises(Error, match="other settings"):
        train.main([*argv, "learning_rate=1e-3"])


def test_a_run_of_release_0_1_resumes_by_its_own_config(records, tmp_path):
    sets = [["portraits", 2]]
    recipe = {"network": "hourglass", "options": {"stacks": 1}, "loss": "l2", "augmentation": {}}
    recipe |= {"epochs": 1, "epoch_size": 4, "batch": 2, "validation": 0}
    config = {"recipe": recipe, "sets": sets, "init": None, "data": [f"{records}/faces"]}
    (tmp_path / "config.json").write_text(json.dumps({"format": 1, **config}))
    train.main(["--resume", str(tmp_path)])
    assert (tmp_path / "curve.csv").read_text().splitlines()[1].startswith("2,")
    assert Landmarker(tmp_path).detect(scenes.photo("astronaut")).points.shape[1:] == (68, 3)


def test_a_corrected_command_trains_on_flat_and_mixed_labels_and_claims_no_depth(records, tmp_path):
    face = Records(records / "faces")[0]
    flat = replace(face, points=face.points * (1, 1, np.nan))
    five = [replace(face, points=face.points[:5], group=str(i)) for i in range(9)]
    write_records([*(replace(flat, group=str(i)) for i in range(9)), *five], tmp_path / "in", "2-D")
    run = tmp_path / "run"
    argv = ["lite", "-o", str(run), "--set", "epochs=1", "epoch_size=8", "batch=8", "decoys=null"]
    argv += ["quantize=false", "validation=0.5", "--data", str(tmp_path / "in")]
    with pytest.raises(Error, match="add WIDER FACE"):
        train.main(argv)
    scenes_ = [replace(Records(records / "scenes")[0], group=str(i)) for i in range(9)]
    write_records(scenes_, tmp_path / "scenes", "scenes")
    train.main([*argv, str(tmp_path / "scenes")])
    faces = Landmarker(run).detect(face.decode(), boxes=[(165, 110, 365, 340)])
    assert np.isfinite(faces.points[..., :2]).all()
    assert np.isnan(faces.points[..., 2]).all() and np.isnan(faces.pose).all()

    assert finished(run)
    (run / "curve.csv").unlink()  # as after an export from half way
    assert not finished(run)


def test_a_mistyped_option_is_named(records, tmp_path):
    argv = ["narrow", "--data", f"{records}/faces", "-o", str(tmp_path)]
    with pytest.raises(Error, match="no option 'stack'"):
        train.main([*argv, "--set", 'options={"stack": 1}'])


def test_training_on_a_missing_gpu_gives_a_plain_message(records, tmp_path):
    with pytest.raises(Error, match="GPU"):
        train.main(["lite", "--data", f"{records}/faces", "-o", str(tmp_path), "--gpus", "63"])
