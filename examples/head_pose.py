"""Print the pose and position of each head in front of a webcam, or in any other video."""

import argparse
import contextlib
import math

import cv2
import numpy as np

import mxfacelm


def with_axes(image: np.ndarray, faces: mxfacelm.Faces) -> np.ndarray:
    """Return the image with each head's axes: red to its left, green up and blue forwards."""
    canvas = mxfacelm.draw(image, faces)
    axes = np.diag([1, -1, -1])  # y grows downwards, and z away from the camera.
    for points, rotation, box in zip(faces.five_points, faces.rotations, faces.boxes, strict=True):
        nose = points[2]
        tips = nose + 0.5 * (box[3] - box[1]) * (axes @ rotation.T)[:, :2]
        for tip, colour in zip(tips, [(255, 0, 0), (0, 255, 0), (0, 0, 255)], strict=True):
            cv2.line(canvas, nose.astype(int), tip.astype(int), colour, 2, cv2.LINE_AA)
    return canvas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="0", help="a camera's index, a file or a URL")
    parser.add_argument("--fov", type=float, default=65, help="horizontal field of view, degrees")
    parser.add_argument("--show", action="store_true", help="open a window, which q closes")
    args = parser.parse_args()
    source = int(args.source) if args.source.isdecimal() else args.source

    print("time,id,yaw,pitch,roll,x_mm,y_mm,z_mm")
    for frame in mxfacelm.Landmarker().track(source):
        height, width = frame.image.shape[:2]
        focal_length = width / 2 / math.tan(math.radians(args.fov) / 2)
        faces = frame.faces
        positions = faces.positions(focal_length, ((width - 1) / 2, (height - 1) / 2))
        for face_id, values in zip(faces.ids, np.hstack([faces.pose, positions]), strict=True):
            print(f"{frame.time:.3f}", face_id, *(f"{value:.1f}" for value in values), sep=",")
        if args.show:
            cv2.imshow("head pose", cv2.cvtColor(with_axes(frame.image, faces), cv2.COLOR_RGB2BGR))
            if cv2.waitKey(1) == ord("q"):
                break


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
