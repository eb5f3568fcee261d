"""Runs one tool on one case through its Python interface, and prints the result as JSON.

It is started in each tool's own environment, so that one piece of code times them all.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks import scenes

type Tool = Callable[[np.ndarray], Any]
"""A tool takes an RGB frame, and returns a sequence with one entry for each face."""


def ours(case: dict[str, Any]) -> Tool:
    """Return mxfacelm, with its default detector."""
    import mxfacelm

    landmarker = mxfacelm.Landmarker(case.get("model", "lite"), max_faces=case["limit"])
    if case["kind"] == "still":
        return lambda image: landmarker.detect(image).points
    tracker = landmarker.tracker()
    return lambda image: tracker.update(image).points


def mediapipe(case: dict[str, Any]) -> Tool:
    """Return MediaPipe's Face Mesh. Its refinement is on, since we too give lids and pupils."""
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(
        static_image_mode=case["kind"] == "still",
        max_num_faces=case["limit"] or 20,
        refine_landmarks=True,
    )
    return lambda image: mesh.process(image).multi_face_landmarks or []


def yunet(case: dict[str, Any]) -> Tool:
    """Return OpenCV's YuNet, which gives boxes."""
    detector = cv2.FaceDetectorYN.create(case["yunet"], "", (32, 32), 0.5)

    def detect(image: np.ndarray) -> np.ndarray:
        detector.setInputSize(image.shape[1::-1])
        found = detector.detect(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1]
        return (
            np.empty((0, 4)) if found is None else np.c_[found[:, :2], found[:, :2] + found[:, 2:4]]
        )

    return detect


def as_points(face: Any, image: np.ndarray) -> np.ndarray:
    """Return a face from either tool as points (K, 2) in pixels."""
    if isinstance(face, np.ndarray):
        return face[:, :2]
    return np.array([(point.x, point.y) for point in face.landmark]) * image.shape[1::-1]


def steadiness(make: Callable[[], Tool]) -> dict[str, float]:
    """Measure jitter under noise, and lag behind a pan, both in percent of face size."""
    image = scenes.photo("astronaut")
    tool = make()
    still = np.array([as_points(tool(frame)[0], image) for frame in scenes.noisy(image, 150)])[30:]
    tool = make()
    pan = np.array([as_points(tool(frame)[0], image) for frame in scenes.panning(image, 40)])
    behind = still[..., 0].mean() + 6 * (np.arange(40) - 20) - pan[..., 0].mean(1)
    lag = 100 * behind[10:].mean() / scenes.face_size(still[0])
    return {"jitter": scenes.jitter(still), "lag": float(lag)}


def frames_of(case: dict[str, Any]) -> list[np.ndarray]:
    """Return the case's RGB pictures: at most 100 photos or 300 frames, or a made-up scene."""
    if "photos" in case:
        paths = sorted(Path(case["photos"]).glob("*.jpg", case_sensitive=False))[:100]
        return [scenes.read_rgb(path) for path in paths]
    if "clip" not in case:
        loop = list(scenes.swaying(tuple(case["size"]), case["faces"], case["distinct"]))
        return loop * case["laps"]
    capture = cv2.VideoCapture(case["clip"])
    frames = []
    for _, frame in islice(iter(capture.read, None), 300):
        if frame is None:
            break
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
    return frames


def speed(tool: Tool, frames: list[np.ndarray]) -> dict[str, float]:
    """Return the mean time and the mean number of faces. One untimed call comes first."""
    tool(frames[0])
    start = time.perf_counter()
    faces = sum(len(tool(frame)) for frame in frames)
    return {"ms": 1000 * (time.perf_counter() - start) / len(frames), "faces": faces / len(frames)}


def main() -> None:
    make = {"mxfacelm": ours, "MediaPipe": mediapipe, "YuNet": yunet}[sys.argv[1]]
    case = json.loads(sys.argv[2])
    if case["kind"] == "steadiness":
        print(json.dumps(steadiness(lambda: make(case))))
    else:
        frames = frames_of(case)
        print(json.dumps(min((speed(make(case), frames) for _ in range(3)), key=lambda r: r["ms"])))


if __name__ == "__main__":
    main()
