"""Drawing on a copy of a video frame's YUV planes, which spares two conversions of the frame."""

import av
import cv2
import numpy as np

from mxfacelm.faces import Faces
from mxfacelm.inputs.yuv import YuvPicture
from mxfacelm.outputs.drawing import PointSet, draw_in_place, drawn_box


def drawn_planes(picture: YuvPicture, faces: Faces, points: PointSet) -> av.VideoFrame:
    """Return a new yuv420p frame of a picture that `is_ordinary`, with its faces and their ids."""
    height, width = picture.shape[:2]
    samples = np.concatenate(picture.displayed_planes(), axis=None)
    luma = samples[: height * width].reshape(height, width)
    chroma = samples[height * width :].reshape(2, height // 2, width // 2)
    for face in faces:
        box = np.clip(drawn_box(face, points) // 2, 0, [width // 2, height // 2] * 2)
        x0, y0, x1, y1 = box.astype(int).tolist()
        if x0 == x1 or y0 == y1:
            continue
        y, (u, v) = luma[2 * y0 : 2 * y1, 2 * x0 : 2 * x1], chroma[:, y0:y1, x0:x1]
        canvas = cv2.merge([y, _doubled(u), _doubled(v)])
        draw_in_place(canvas, face, points, ids=True, origin=(2 * x0, 2 * y0), ink=picture.to_yuv)
        y[:], full_u, full_v = cv2.split(canvas)
        u[:], v[:] = _halved(full_u), _halved(full_v)
    return av.VideoFrame.from_numpy_buffer(samples.reshape(-1, width), "yuv420p")


def _doubled(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)


def _halved(plane: np.ndarray) -> np.ndarray:
    """Undo `_doubled` exactly, so that only what was drawn on changes."""
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
