"""Each format of people's own labels gives the points that were meant."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from data_prep.datasets import Options, convert
from data_prep.mirror import WFLW_98
from mxfacelm.errors import Error

KINDS = ["pts", "imglab", "coco", "results"]


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("kind", KINDS)
def test_faces_of_one_photo_become_2d_samples_of_one_group(own, kind):
    faces = np.array([own.xy, own.xy + 15])
    faces[1, 3] = np.nan
    own.write(kind, faces)
    records = own.records(kind)
    assert_array_equal([sample.points_2d for sample in records], faces)
    assert np.isnan(records[0].points).all()
    assert records[0].image == own.jpeg
    assert records[0].group == records[1].group
    assert records[0].name != records[1].name
    assert records.mirror is None


def test_copies_of_a_photo_share_a_group_and_other_photos_do_not(own):
    for name, data in ("a.jpg", own.jpeg), ("b.jpg", own.jpeg), ("c.jpg", own.jpeg + b"\0"):
        own.file(name, data)
        own.write("pts", image=name)
    a, b, c = own.records("pts")
    assert a.group == b.group != c.group


def test_the_origin_can_be_overridden(own):
    own.write("pts")
    assert_array_equal(own.records("pts", origin=0)[0].xy, own.xy + 1)


def test_mixed_numbers_of_points_are_refused_unless_one_is_chosen(own):
    own.file("b.jpg")
    own.write("pts")
    own.write("pts", [own.xy[:39]], "b.jpg")
    with pytest.raises(Error, match=r"b.pts: has 39 points, but .*a.pts has 68; .* --points 68"):
        own.records("pts")
    assert own.records("pts", points=68).names == ["a"]
    assert own.records("pts", points=39, mirror="none").mirror == tuple(range(39))


def test_merl_rav_negates_covered_points_and_leaves_out_hidden_ones(own):
    stored = own.xy + 1
    stored[0], stored[8] = -1, -stored[8]
    text = "\n".join(f"{x} {y}" for x, y in stored)
    own.file("aflw/flickr/0/image7.jpg")
    own.file("labels/left/trainset/labels/image7_2.pts", text)
    own.file("labels/left/testset/labels/image8.pts", "not read")
    (sample,) = own.records("merl-rav-train")
    assert_array_equal(sample.points_2d, [[np.nan] * 2, *own.xy[1:]])
    assert np.flatnonzero(sample.visible == 0).tolist() == [0, 8]
    with pytest.raises(Error, match="image7_2.pts: .* use merl-rav-train"):
        own.records("pts", own.root / "labels/left/trainset")


def test_wflw_states_its_98_mirror_pairs(own):
    xy = np.random.default_rng(0).uniform(10, 50, (98, 2))
    xy = (xy + (60, 0) + xy[WFLW_98] * (-1, 1)) / 2
    own.file("WFLW_images/0--Parade/b c.jpg")
    listing = own.write("wflw-test", [xy], "0--Parade/b c.jpg")
    for source in own.root, listing:
        records = own.records("wflw-test", source)
        assert_allclose(records[0].points_2d, xy, atol=1e-4)
        assert records[0].boxes.tolist() == [[1, 2, 31, 42]]
        assert [records.mirror[i] for i in (0, 16, 60, 76, 96)] == [32, 16, 72, 82, 97]


def test_imglab_skips_ignored_boxes_and_asks_which_list_is_meant(own):
    path = own.write("imglab", [own.xy, own.xy + 9])
    path.write_text(path.read_text().replace("<box", "<box ignore='1'", 1))
    (sample,) = own.records("imglab")
    assert_array_equal(sample.xy, own.xy + 9)
    assert sample.boxes.tolist() == [[1, 2, 31, 42]]
    own.file("testing.xml", path.read_text())
    with pytest.raises(Error, match="both labels.xml and testing.xml; give one"):
        own.records("imglab")


def test_cvat_export_gives_visibility_and_pairs_by_name(own):
    def as_cvat(content):
        content["categories"] = [{"id": 1, "keypoints": ["left_ear", "nose", "right_ear"]}]
        content["annotations"][0]["keypoints"] = [9.5, 9.5, 1, 20.5, 30.5, 2, 5, 5, 0]

    path = own.write("coco", image="b.jpg")
    edit_json(path, as_cvat)
    own.file("export/images/default/b.jpg")
    path = own.file("export/annotations/person_keypoints_default.json", path.read_bytes())
    for source in path, own.root / "export":
        records = own.records("coco", source)
        assert_array_equal(records[0].points_2d, [[9, 9], [20, 30], [np.nan] * 2])
        assert_array_equal(records[0].visible, [0, 1, np.nan])
        assert records.mirror == (2, 1, 0)


def test_label_studio_export_finds_uploads_and_ignores_the_order_of_its_form(own):
    def as_label_studio(content):
        content["info"] = {"contributor": "Label Studio"}
        content["categories"] = [{"id": 1, "keypoints": ["nose", "left_eye", "right_eye", "chin"]}]

    path = own.write("coco", [own.xy[[36, 45, 30, 8]]], "/data/upload/3/0a1b2c3d-a.jpg")
    edit_json(path, as_label_studio)
    assert own.records("coco").mirror == (1, 0, 2, 3)


def test_results_of_format_1_give_3d_points(own):
    def as_format_1(record):
        record.update(format=1, faces=[{"id": 0, "points": own.face.tolist()}])

    edit_json(own.write("results"), as_format_1)
    own.file("settings.json", "{}")
    (sample,) = own.records("results")
    assert_array_equal(sample.points, own.face)
    assert np.isnan(sample.points_2d).all()


@pytest.mark.parametrize("has_2d_head", [False, True])
def test_results_of_format_2_add_pupils_and_true_2d_points(own, has_2d_head):
    labels = {"points": own.face.tolist(), "pupils": [[20, 21], [None, None]]}
    edit_json(own.write("results", [own.xy + has_2d_head]), lambda r: r["faces"][0].update(labels))
    (sample,) = own.records("results")
    assert_array_equal(sample.points, own.face)
    assert_array_equal(sample.points_2d, own.xy + (1 if has_2d_head else np.nan))
    assert_array_equal(sample.pupils, [[20, 21], [np.nan] * 2])


def test_results_without_depth_give_no_2d_points_that_repeat_x_and_y(own):
    points = [[x, y, None] for x, y in own.xy.tolist()]
    edit_json(own.write("results"), lambda r: r["faces"][0].update(points=points))
    (sample,) = own.records("results")
    assert_array_equal(sample.points[:, :2], own.xy)
    assert np.isnan(sample.points_2d).all()


def test_results_of_a_video_take_their_frames_from_it(own):
    own.avi("clip.avi", [50, 100, 150])
    record = json.loads(own.write("results", image="clip.avi").read_text())
    lines = [json.dumps(record | {"frame": frame}) for frame in (0, 2, 3)]
    path = own.file("clip.avi.jsonl", "\n".join(lines[:2]))
    first, second = own.records("results", path)
    assert_allclose([first.decode().mean(), second.decode().mean()], [50, 150], atol=3)
    assert first.group == second.group
    path.write_text("\n".join(lines))
    with pytest.raises(Error, match=r"jsonl:3: .*clip.avi has no frame 3"):
        own.records("results", path)


def test_pts_files_that_infer_wrote_find_their_photo(own):
    path = own.file("landmarks/a.jpg~2.points/a_0.pts", own.write("pts").read_bytes())
    assert_array_equal(own.records("pts", path.parent, images=own.root)[0].xy, own.xy)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("scale", "shift", "cause"),
    [
        (1, np.inf, "not finite"),
        (1, 1e6, "far outside the 64×64 image"),
        (1, 60, "all points are outside"),
        (1 / 64, 0, "must be in pixels"),
    ],
)
def test_labels_that_cannot_be_right_are_named(own, kind, scale, shift, cause):
    path = own.write(kind, [own.xy * scale + shift])
    with pytest.raises(Error, match=f"{path.name}.*{cause}"):
        own.records(kind)
    assert list(own.root.parent.iterdir()) == [own.root]


@pytest.mark.parametrize("kind", ["imglab", "coco", "results"])
def test_a_photo_that_was_resized_after_labelling_is_refused(own, kind):
    own.write(kind, size=(128, 96))
    with pytest.raises(Error, match="labelled at 128×96 pixels, but .*a.jpg is 64×64"):
        own.records(kind)


def test_the_source_folder_is_never_replaced(own):
    own.write("pts")
    with pytest.raises(Error, match="holds other files"):
        convert("pts", own.root, own.root, Options())
    assert sorted(path.name for path in own.root.iterdir()) == ["a.jpg", "a.pts"]
