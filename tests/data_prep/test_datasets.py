import re
import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from data_prep.datasets import DATASETS, Options, convert
from data_prep.ls3dw import PARTS
from data_prep.reading import sorted_on_disk
from mxfacelm.errors import Error
from mxfacelm.training.records import Records


def converted(dataset, source, **options):
    folder = source.parent / "records"
    count = convert(dataset, source, folder, Options(**options))
    samples = list(Records(folder))
    assert count == len(samples)
    return samples


def test_hdf5_keeps_points_and_groups_the_renders_of_a_photo(layout):
    names = ["p_003_1_0.jpg", "p_003_2_11.jpg", "image_0868.png", "image_0869.png"]
    layout.h5("more.h5", names)
    samples = converted("hdf5", layout.root)
    assert [s.name for s in samples[1:3]] == ["faces/b.jpg", "more/p_003_1_0.jpg"]
    assert samples[2].group == samples[3].group
    assert len({s.group for s in samples}) == 5
    assert samples[3].image == layout.jpeg
    assert_array_equal(samples[3].points, layout.points)


def test_hdf5_takes_groups_and_points_without_depth(layout):
    path = layout.h5("own.h5", ["a", "b"], groups=[7, 7], points=[layout.points[:, :2]] * 2)
    first, second = converted("hdf5", path)
    assert first.group == second.group == "7"
    assert np.isnan(first.points[:, 2]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": None}, "no `points`"),
        ({"points": np.zeros((1, 5, 4))}, r"not \(1, 5, 3\)"),
        ({"points": np.full((1, 68, 3), np.nan)}, "a.jpg: .* not finite"),
        ({"points": np.full((1, 68, 3), (9, 9, np.inf))}, "a.jpg: a label is not finite"),
        ({"pupils": np.full((1, 2, 2), 1e6)}, "a.jpg: .* far outside the 64×64 image"),
        ({"image_offsets": [0]}, r"N \+ 1"),
        ({"image_offsets": [0, 0]}, "a.jpg: damaged image"),
        ({"points": h5py.ExternalLink("faces.h5", "points")}, "another file"),
    ],
)
def test_hdf5_names_what_is_wrong(layout, changes, message):
    with pytest.raises(Error, match=f"own.h5.*{message}"):
        converted("hdf5", layout.h5("own.h5", ["a.jpg"], **changes))


def test_hdf5_does_not_read_bytes_from_other_files(layout):
    path = layout.h5("own.h5", ["a.jpg"], image_bytes=None)
    with h5py.File(path, "a") as file:
        other = [(str(layout.file("private.jpg")), 0, len(layout.jpeg))]
        file.create_dataset("image_bytes", (len(layout.jpeg),), np.uint8, external=other)
    with pytest.raises(Error, match="another file"):
        converted("hdf5", path)


def test_300w_lp_is_made_0_based_and_skips_flipped_twins(layout):
    samples = converted("300w-lp", layout.root)
    assert [s.group for s in samples] == ["AFW/AFW_134212"] * 2 + ["LFPW/LFPW_image_test_0001"]
    assert_array_equal(samples[0].points[:, :2], layout.points[:, :2] - 1)
    assert np.isnan(samples[0].points[:, 2]).all()


def test_aflw2000_keeps_x_and_y_and_turns_z_away(layout):
    sample = converted("aflw2000", layout.root)[0]
    z = layout.points[:, 2]
    assert_array_equal(sample.points[:, :2], layout.points[:, :2])
    assert_allclose(sample.points[:, 2], z.mean() - z, atol=1e-4)
    assert_allclose(sample.pose, [20, 10, 30], atol=1e-4)


@pytest.mark.parametrize("dataset", PARTS)
def test_ls3dw_reads_labelled_images_only(layout, dataset):
    (sample,) = converted(dataset, layout.root)
    assert sample.name in ("a.jpg", "a.png", "114/0002.jpg")
    assert_array_equal(sample.points[:, :2], layout.points[:, :2])


@pytest.mark.parametrize("fault", [{"strides": (2**30, 1)}, {"strides": (-2, 1)}, {"stored": 9}])
def test_t7_cannot_reach_outside_its_values(layout, fault):
    layout.t7("LS3D-W/Menpo-3D/a.t7", **fault)
    with pytest.raises(Error, match="a.t7: .*cut short"):
        converted("menpo-3d", layout.root)


@pytest.mark.parametrize("dataset", ["wider-train", "wider-val"])
def test_wider_keeps_empty_images_and_every_box_with_a_size(layout, dataset):
    empty, faces = converted(dataset, layout.root)
    assert empty.boxes.shape == (0, 4)
    assert faces.boxes.tolist() == [[5, 6, 25, 36], [1, 2, 2, 3]]


@pytest.mark.parametrize("dataset", ["lfw_net-train", "lfw_net-test"])
def test_lfw_net_reorders_the_box(layout, dataset):
    (sample,) = converted(dataset, layout.root)
    assert sample.name == "lfw_5590/A B.jpg"
    assert sample.boxes.tolist() == [[1, 2, 50, 60]]
    assert sample.points[:, :2].ravel().tolist() == list(range(10))


def test_300vw_counts_frames_and_pixels_from_1(layout):
    samples = converted("300vw", layout.root)
    assert [s.name for s in samples] == ["001/000006", "002/000001", "002/000003"]
    assert_allclose([s.decode().mean() for s in samples[1:]], [50, 150], atol=3)
    assert_array_equal(samples[1].points_2d, layout.points[:, :2] - 1)
    layout.pts("300VW/002/annot/000004.pts")
    with pytest.raises(Error, match="vid.avi: has no frame for 000004.pts"):
        converted("300vw", layout.root)


def test_300vw_takes_single_videos(layout):
    layout.file("300VW/001/annot/000006.pts", "not read")
    assert {s.group for s in converted("300vw", layout.root, videos=["002"])} == {"002"}
    with pytest.raises(Error, match="holds no video 003"):
        converted("300vw", layout.root, videos=["003"])
    with pytest.raises(Error, match="--videos does not apply to aflw2000"):
        converted("aflw2000", layout.root, videos=["002"])


def test_names_are_sorted_without_being_held_in_memory():
    assert list(sorted_on_disk(["b", "é", "a\udcff", "b"])) == ["a\udcff", "b", "é"]
    tracemalloc.start()
    assert sum(1 for _ in sorted_on_disk(f"{i:0200}" for i in range(3000))) == 3000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 50


@pytest.mark.parametrize("dataset", ["wider-val", "lfw_net-test", "300vw"])
def test_label_files_as_people_have_them(layout, dataset):
    before = converted(dataset, layout.root)
    for path in [*layout.root.rglob("*.txt"), *layout.root.rglob("*.pts")]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n\r\n"))
        path.with_name(f"._{path.name}").write_bytes(b"\0")
    for old, new in zip(before, converted(dataset, layout.root), strict=True):
        assert old.name == new.name
        assert_array_equal(old.xy, new.xy)
        assert_array_equal(old.boxes, new.boxes)


@pytest.mark.parametrize("fault", ["missing", "damaged"])
@pytest.mark.parametrize(
    ("dataset", "name"),
    [
        ("300w-lp", "300W_LP/AFW/AFW_134212_1_12.jpg"),
        ("300w-lp", "300W_LP/landmarks/AFW/AFW_134212_1_12_pts.mat"),
        ("aflw2000", "AFLW2000/image00004.jpg"),
        ("aflw2000", "AFLW2000/image00004.mat"),
        ("menpo-3d", "LS3D-W/Menpo-3D/a.jpg"),
        ("wider-val", "WIDER/WIDER_val/images/0--Parade/a b.jpg"),
        ("wider-val", "WIDER/wider_face_split/wider_face_val_bbx_gt.txt"),
        ("lfw_net-test", "lfw/testImageList.txt"),
        ("300vw", "300VW/002/vid.avi"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_left(layout, tmp_path, dataset, name, fault):
    path = layout.file(name, "something else\n")
    if fault == "missing":
        path.unlink()
    with pytest.raises((Error, FileNotFoundError), match=re.escape(path.name)):
        converted(dataset, layout.root)
    assert list(tmp_path.iterdir()) == [layout.root]


@pytest.mark.parametrize("dataset", DATASETS)
def test_an_empty_folder_is_named(tmp_path, dataset):
    with pytest.raises(Error, match=re.escape(f"{tmp_path}: holds no")):
        convert(dataset, tmp_path, tmp_path / "records")


def test_command(layout, tmp_path):
    command = [sys.executable, "-m", "data_prep", "aflw2000", layout.root, tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'out'}: 2 samples\n")
    layout.file("AFLW2000/image00004.mat", "")
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode == 1
    assert len(failed.stderr.splitlines()) == 1 and "image00004.mat" in failed.stderr
    assert len(Records(tmp_path / "out")) == 2
