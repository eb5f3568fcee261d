import csv
import shutil

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from experiments import (
    dtd,
    report,
    runner,
    runtime,
    smoke,
    table1,
    table2,
    table3,
    table4,
    workspace,
)
from mxfacelm.errors import Error
from mxfacelm.training.config import read_config
from mxfacelm.training.records import Records


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


def at_smoke(runs, *more):
    return ["--scale", "smoke", "--runs", str(runs), *map(str, more)]


def rows(path, figures="measured"):
    with path.open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["figures"] == figures]


@pytest.fixture(scope="module")
def trained(runs):
    """The run that all tables share."""
    args = workspace.options(None).parse_args(at_smoke(runs))
    return workspace.Workspace.of(args).run("residual-dense")


@pytest.mark.parametrize("script", [table1, table2, table3, table4])
def test_smoke_tables_share_a_run_and_keep_their_errors(runs, trained, script, capsys):
    table, before = script.TABLE, (trained / "model.json").stat().st_mtime_ns
    assert runner.main(table, at_smoke(runs)) == 0
    assert (trained / "model.json").stat().st_mtime_ns == before

    stem = runs / "smoke" / "results" / table.name
    page = stem.with_suffix(".md").read_text("utf-8")
    assert "a check of the pipeline" in page and page in capsys.readouterr().out
    assert page.count("The paper's ranking") == len(table.ranking) * len(table.test_sets)
    measured = rows(stem.with_suffix(".csv"))
    wanted = {(test_set, method) for test_set in table.test_sets for method in table.methods}
    assert wanted <= {(row["test_set"], row["method"]) for row in measured}
    with h5py.File(stem.with_suffix(".h5")) as file:
        for row in measured:
            errors = file[row["test_set"]]["nme"][row["method"]][:]
            assert errors.mean() == pytest.approx(float(row["nme"]), abs=0.006)
    assert rows(stem.with_suffix(".csv"), "published")
    assert stem.with_suffix(".png").is_file()
    assert ("Multiply-adds" in page) == (script is table1)
    if table.draw_faces:
        assert len(list((runs / "smoke").glob("figure[14].png"))) == 2


def test_saved_predictions_get_a_row(runs, trained, tmp_path):
    samples = Records(runs / "smoke" / "records" / "corpus")
    truth = np.array([sample.points[:, :2] for sample in samples])
    sizes = np.sqrt(np.ptp(truth, axis=1).prod(1))[:, None, None]
    path = tmp_path / "peer.npz"
    np.savez(path, names=samples.names[::-1], points=(truth + sizes * (0.03, 0.04))[::-1])
    runner.main(table3.TABLE, at_smoke(runs, "--predictions", path, "--results", tmp_path))
    assert {r["nme"] for r in rows(tmp_path / "table3.csv") if r["method"] == "peer"} == {"5.00"}

    np.savez(path, names=samples.names[1:], points=truth[1:])
    with pytest.raises(Error, match=samples.names[0]):
        runner.saved_errors(path, samples)


def test_a_raw_test_set_is_converted_and_a_missing_one_is_not_measured(trained, tmp_path):
    shutil.copytree(trained, tmp_path / "cpu" / "residual-dense")
    (tmp_path / "AFLW2000").mkdir()
    for i, sample in enumerate(list(smoke.samples())[:3]):
        stem = tmp_path / "AFLW2000" / f"image{i:05}"
        stem.with_suffix(".jpg").write_bytes(sample.image)
        savemat(stem.with_suffix(".mat"), {"pt3d_68": sample.points.T, "Pose_Para": np.zeros(7)})
    folders = [f"--{option}={tmp_path}" for option in ("data", "runs", "results")]
    assert runner.main(table4.TABLE, ["--scale", "cpu", *folders]) == 0
    first = rows(tmp_path / "table4.csv")[0]
    assert (first["test_set"], first["yaw_0_30"], first["yaw_60_90"]) == (
        "aflw2000",
        first["nme"],
        "",
    )
    assert first["trained_on"] == "bundled photos (24 faces)"
    (absent,) = rows(tmp_path / "table4.csv", "not measured")
    assert absent["test_set"] == "aflw2000-reannotated"
    assert "not the paper's protocol" in (tmp_path / "table4.md").read_text("utf-8")


def test_the_default_is_the_paper_and_says_what_is_missing(tmp_path, monkeypatch, capsys):
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu" / "table1.md").write_text("the table")
    monkeypatch.setattr(workspace, "RESULTS", tmp_path)
    monkeypatch.setattr(workspace, "count_gpus", lambda: 0)
    assert runner.main(table1.TABLE, [f"--data={tmp_path}", f"--runs={tmp_path}"]) == 1
    out, err = capsys.readouterr()
    assert out.startswith("NOT RUN HERE") and "the table" in out
    assert all(
        word in err for word in (str(tmp_path / "300W_LP"), "GPU", "SCALE=cpu", "SCALE=smoke")
    )
    assert [path.name for path in tmp_path.iterdir()] == ["cpu"]
    assert runtime.main([]) == dtd.main([f"--data={tmp_path}"]) == 1


@pytest.mark.parametrize(
    ("shift", "word"), [(0.1, "holds"), (-0.1, "is reversed"), (0, "is within noise")]
)
def test_verdicts_compare_image_by_image(shift, word):
    errors = np.random.default_rng(0).uniform(1, 30, 100)
    noise = np.tile([0.1, -0.1], 50)
    a, b = (report.Result("m", "", [], e[None], errors) for e in (errors, errors + noise + shift))
    assert f"**{word}**" in report.verdict(a, b)


@pytest.mark.parametrize(("spread", "word"), [(0.01, "holds"), (0.3, "is within noise")])
def test_a_difference_within_the_spread_of_seeds_is_noise(spread, word):
    errors = np.random.default_rng(0).uniform(1, 30, 100)
    by_seed = errors + spread * np.array([[-1], [0], [1]])
    a, b = (report.Result("m", "", [], e, errors) for e in (by_seed, 1.01 * by_seed))
    assert f"**{word}**" in report.verdict(a, b)
    assert report.measured_row(a)["spread"] == f"±{spread:.2f}"


def test_each_seed_has_a_run_of_its_own(runs, trained, tmp_path):
    assert runner.main(table3.TABLE, at_smoke(runs, "--seeds", 2, "--results", tmp_path)) == 0
    assert read_config(trained.with_name("residual-dense-seed1")).recipe.seed == 1
    row = rows(tmp_path / "table3.csv")[0]
    with h5py.File(tmp_path / "table3.h5") as file:
        first, second = file[row["test_set"]]["nme_by_seed/residual-dense"][:].mean(1)
    assert first != second and row["seeds"] == "2"
    assert float(row["nme"]) == pytest.approx((first + second) / 2, abs=0.006)


@pytest.mark.parametrize(
    ("cuda", "capability", "engine", "device"),
    [(True, 8.9, "mxnet", "gpu:2"), (True, 9.0, "torch", "cpu"), (False, 8.9, "torch", "cpu")],
)
def test_the_engine_suits_the_gpus(monkeypatch, tmp_path, cuda, capability, engine, device):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {capability}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(workspace, "mxnet_has_cuda", lambda: cuda)
    space = workspace.Workspace.of(workspace.options(None).parse_args(["--gpus", "2,3"]))
    assert (space.hardware.engine, space.device) == (engine, device)
    assert f"the {engine} engine on GPU 2,3" in space.describe_hardware()


def test_published_rows_keep_the_two_means_apart():
    published = {row["method"]: row for row in report.published_rows("table4", "aflw2000")}
    assert [published["Hoang et al."][key] for key in ("nme", "mean_of_bins")] == ["2.71", "3.17"]
    assert [published["CMHM"][key] for key in ("nme", "mean_of_bins")] == ["", "3.08"]


def test_smoke_runtime_leaves_out_an_absent_peer(runs):
    assert runtime.main(at_smoke(runs, "--repeats", 1, "--fan-python", runs / "absent")) == 0
    stem = runs / "smoke" / "results" / "runtime"
    assert [row["engine"] for row in rows(stem.with_suffix(".csv"))] == ["MXNet", "our runtime"]
    assert "FAN was not measured" in stem.with_suffix(".md").read_text("utf-8")


def test_smoke_dtd_follows_the_face(runs):
    assert dtd.main(at_smoke(runs, "--videos", "astronaut")) == 0
    baseline, tracked = rows(runs / "smoke" / "results" / "dtd.csv")
    assert (baseline["method"], baseline["frames"]) == ("frame by frame", "12")
    assert tracked["with_face"] == "100.0%" and float(tracked["error"]) < 20
    assert (runs / "smoke" / "dtd" / "astronaut.jpg").is_file()


def test_dtd_converts_only_the_video_that_is_most_like_the_papers(tmp_path):
    samples = list(smoke.samples())
    for video, length in ("001", 2), ("002", 3):
        for part in "imgs", "annot":
            (tmp_path / "300VW" / video / part).mkdir(parents=True)
        for frame, sample in enumerate(samples[:length], 1):
            (tmp_path / "300VW" / video / f"imgs/{frame:06}.jpg").write_bytes(sample.image)
            np.savetxt(tmp_path / "300VW" / video / f"annot/{frame:06}.pts", sample.xy + 1)
    folders = [f"--{option}={tmp_path}" for option in ("data", "runs", "results")]
    assert dtd.main(["--scale", "cpu", *folders]) == 0
    assert [path.name for path in (tmp_path / "records").glob("3*")] == ["300vw-002"]
    _, tracked = rows(tmp_path / "dtd.csv")
    assert (tracked["clip"], tracked["frames"]) == ("002", "3") and float(tracked["error"]) < 20
    assert dtd.main(["--scale", "cpu", *folders, "--videos", "all"]) == 0
    assert {row["clip"] for row in rows(tmp_path / "dtd.csv")} == {"001", "002"}
