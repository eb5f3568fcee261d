"""Small data sets in their makers' layouts, built from a bundled photo."""

import struct
from pathlib import Path

import av
import cv2
import h5py
import numpy as np
import pytest
from scipy.io import savemat

import mxfacelm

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


@pytest.fixture
def layout(tmp_path):
    """Every data set, each one folder deeper than `layout.root`."""
    return Layout(tmp_path / "source").everything()
