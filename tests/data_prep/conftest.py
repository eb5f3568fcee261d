"""Small data sets in their makers' layouts, built from a bundled photo."""

import json
import struct
from pathlib import Path

import av
import cv2
import h5py
import numpy as np
import pytest
from scipy.io import savemat

import mxfacelm
from data_prep.datasets import Options, convert
from mxfacelm.geometry.pose import mean_face
from mxfacelm.training.records import Records

PHOTO = cv2.resize(
    cv2.imread(str(Path(mxfacelm.__file__).parent / "photos" / "astronaut.jpg")), (64, 64)
)


class Layout:
    """Writes label files below `root`. Every face has `points`, as stored."""

    jpeg = cv2.imencode(".jpg", PHOTO)[1].tobytes()
    points = np.random.default_rng(0).integers(40, 240, (68, 3)).astype(np.float32) / 4

    def __init__(self, root):
        self.root = root

    def file(self, name, content=jpeg):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def mat(self, name, **fields):
        savemat(self.file(name), fields)

    def t7(self, name, strides=(2, 1), stored=136):
        def header(index, kind):
            return struct.pack("<iii3si", 4, index, 3, b"V 1", len(kind)) + kind

        tensor = header(1, b"torch.FloatTensor") + struct.pack("<i5q", 2, 68, 2, *strides, 1)
        storage = header(2, b"torch.FloatStorage") + struct.pack("<q", 136)
        return self.file(name, tensor + storage + self.points[:, :2].ravel()[:stored].tobytes())

    def pts(self, name, header=True):
        rows = "".join(f"{x} {y}\n" for x, y, _ in self.points)
        return self.file(name, f"version: 1\nn_points: 68\n{{\n{rows}}}" if header else rows)

    def h5(self, name, names, **changes):
        fields = {
            "names": np.array(names, "S"),
            "points": np.stack([self.points] * len(names)),
            "image_bytes": np.frombuffer(self.jpeg * len(names), np.uint8),
            "image_offsets": len(self.jpeg) * np.arange(len(names) + 1),
        }
        with h5py.File(self.file(name), "w") as file:
            file.update({k: v for k, v in (fields | changes).items() if v is not None})
        return self.root / name

    def avi(self, name, levels):
        with av.open(str(self.file(name)), "w") as container:
            stream = container.add_stream("mjpeg", 25, width=64, height=64, pix_fmt="yuvj420p")
            for level in levels:
                frame = av.VideoFrame.from_ndarray(np.full_like(PHOTO, level))
                container.mux(stream.encode(frame))
            container.mux(stream.encode())

    def everything(self):
        xy = self.points[:, :2]
        self.h5("faces.h5", ["a.jpg", "b.jpg"])
        for name in ("AFW/AFW_134212_1_0", "AFW/AFW_134212_1_12", "LFPW/LFPW_image_test_0001_3"):
            self.file(f"300W_LP/{name}.jpg")
            self.mat(f"300W_LP/landmarks/{name}_pts.mat", pts_3d=xy, pts_2d=xy + 9)
        self.file("300W_LP/AFW_Flip/AFW_134212_1_0.jpg")
        for name in ("AFLW2000/image00002", "AFLW2000/image00004"):
            self.file(f"{name}.jpg")
            pose = np.radians([[10, 20, 30, 0, 0, 0, 0]])
            self.mat(f"{name}.mat", pt3d_68=self.points.T, Pose_Para=pose)
        for part in ("Menpo-3D", "300W-Testset-3D", "AFLW2000-3D-Reannotated"):
            self.file(f"LS3D-W/{part}/a.{'png' if '300W' in part else 'jpg'}")
            self.t7(f"LS3D-W/{part}/a.t7")
        for category in "ABC":
            self.file(f"LS3D-W/300VW-3D/Cat{category}/114/0001.jpg")
            self.file(f"LS3D-W/300VW-3D/Cat{category}/114/0002.jpg")
            self.t7(f"LS3D-W/300VW-3D/Cat{category}/114/0002.t7")
        for wider, sun in (("train", "train"), ("val", "test")):
            self.file(f"WIDER/WIDER_{wider}/images/0--Parade/a b.jpg")
            self.file(f"WIDER/WIDER_{wider}/images/0--Parade/empty.jpg")
            self.file(
                f"WIDER/wider_face_split/wider_face_{wider}_bbx_gt.txt",
                "0--Parade/empty.jpg\n0\n0 0 0 0 0 0 0 0 0 0 \n0--Parade/a b.jpg\n3\n"
                "5 6 20 30 0 0 0 0 0 0 \n7 7 0 4 0 0 0 0 0 0 \n1 2 1 1 2 0 0 1 0 0 \n",
            )
            self.file(
                f"lfw/{sun}ImageList.txt", "lfw_5590\\A B.jpg 1 50 2 60 0 1 2 3 4 5 6 7 8 9\n"
            )
        self.file("lfw/lfw_5590/A B.jpg")
        self.file("300VW/001/imgs/000006.jpg")
        self.pts("300VW/001/annot/000006.pts")
        self.avi("300VW/002/vid.avi", [50, 100, 150])
        self.pts("300VW/002/annot/000001.pts", header=False)
        self.pts("300VW/002/annot/000003.pts")
        return self


class Own(Layout):
    """Writes the faces of one photo in each format that people bring their own labels in."""

    face = (mean_face() / np.ptp(mean_face()[:, 0]) * 120).round() / 4 + (24, 30, 0)
    """A face (68, 3) in 0-based pixels of the photo. Quarter pixels survive every format."""
    xy = face[:, :2]

    def write(self, kind, faces=(xy,), image="a.jpg", size=(64, 64)):
        """Write the labels of faces (N, K, 2), in which NaN is unlabelled, and return the file."""
        return getattr(self, f"_{kind.removesuffix('-test')}")(np.array(faces), image, size)

    def records(self, kind, source=None, **options):
        folder = self.root.parent / "records"
        convert(kind, source or self.root, folder, Options(**options))
        return Records(folder)

    def _pts(self, faces, image, size):
        for number, xy in enumerate(np.nan_to_num(faces + 1, nan=-1), 1):
            rows = "".join(f"{x} {y}\n" for x, y in xy)
            name = Path(image).stem + f"_{number}" * (len(faces) > 1)
            path = self.file(f"{name}.pts", f"version: 1\nn_points: {len(xy)}\n{{\n{rows}}}\n")
        return path

    def _imglab(self, faces, image, size):
        lines = ["<?xml version='1.0' encoding='ISO-8859-1'?>", "<dataset><images>"]
        lines.append(f"<image file='{image}' width='{size[0]}' height='{size[1]}'>")
        for xy in faces:
            lines.append("<box top='2' left='1' width='30' height='40'>")
            parts = [(i, x, y) for i, (x, y) in enumerate(xy) if not np.isnan(x)]
            lines += [*(f"<part name='{i}' x='{x}' y='{y}'/>" for i, x, y in parts), "</box>"]
        return self.file("labels.xml", "\n".join([*lines, "</image></images></dataset>"]))

    def _coco(self, faces, image, size):
        keypoints = np.nan_to_num(np.dstack([faces + 0.5, 2 * ~np.isnan(faces[..., 0])]))
        content = {
            "images": [{"id": 7, "file_name": image, "width": size[0], "height": size[1]}],
            "annotations": [
                {"id": i, "image_id": 7, "category_id": 1, "keypoints": each.ravel().tolist()}
                for i, each in enumerate(keypoints)
            ],
        }
        return self.file("labels.json", json.dumps(content, indent=1, ensure_ascii=False))

    def _results(self, faces, image, size):
        record = {"format": 2, "source": image, "frame": 0, "width": size[0], "height": size[1]}
        record["faces"] = [{"id": i, "points_2d": xy.tolist()} for i, xy in enumerate(faces)]
        text = json.dumps(record, ensure_ascii=False).replace("NaN", "null")
        return self.file("a.jpg.json", text + "\n")

    def _wflw(self, faces, image, size):
        rows = [" ".join(map(str, [*xy.ravel(), 1, 2, 31, 42, *[0] * 6, image])) for xy in faces]
        return self.file("WFLW_annotations/lists/list_98pt_rect_attr_test.txt", "\n".join(rows))


@pytest.fixture
def own(tmp_path):
    """A folder that holds the photo a.jpg, and no labels yet."""
    folder = Own(tmp_path / "source")
    folder.file("a.jpg")
    return folder


@pytest.fixture
def layout(tmp_path):
    """Every data set, each one folder deeper than `layout.root`."""
    return Layout(tmp_path / "source").everything()
