"""Draw the manual's pictures: `python docs/figures.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.transform import Rotation

from mxfacelm import Faces, Landmarker, draw
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pose import mean_face

DOCS = Path(__file__).parent


def portrait(name: str, reach: float) -> tuple[np.ndarray, Faces]:
    """Return a bundled photo, enlarged around its face to `reach` face heights, with that face."""
    landmarker = Landmarker(max_faces=1)
    photo = Image.open(DOCS.parent / "mxfacelm" / "photos" / f"{name}.jpg")
    x0, y0, x1, y1 = landmarker.detect(photo).boxes[0].tolist()
    x, y, half = (x0 + x1) / 2, 0.55 * y0 + 0.45 * y1, reach * (y1 - y0) / 2
    box = x - half, y - half, x + half, y + half
    image = np.asarray(photo.resize((720, 720), Image.Resampling.LANCZOS, box))
    return image, landmarker.detect(image)


def overlay() -> None:
    """Draw the README's picture: 2-D points and pupils, 3-D points, and those from the side."""
    figure = Figure(figsize=(12, 4.35), layout="constrained")
    flat, solid, side = figure.subplots(1, 3)
    image, faces = portrait("grace_hopper", 1.45)
    flat.imshow(draw(image, faces, "2d"))
    image, faces = portrait("astronaut", 1.45)
    solid.imshow(draw(image, faces, "3d"))

    centre = faces.points[0].mean(0)
    turned = Rotation.from_euler("y", 22, degrees=True).apply(faces.points[0] - centre) + centre
    faces = Faces(turned[None], faces.scores, faces.confidence, faces.ids)
    side.imshow(draw(np.full_like(image, (24, 28, 38)), faces))
    titles = "2-D points and pupils", "3-D points", "The same 3-D points, turned by 22°"
    for axes, title in zip((flat, solid, side), titles, strict=True):
        axes.set_title(title, fontsize=14)
        axes.axis("off")
    figure.savefig(DOCS / "overlay.jpg", pil_kwargs={"quality": 90})


def pose() -> None:
    """Draw the mean face turned about each axis, titled with the angle that `Faces` reports."""
    figure = Figure(figsize=(7.5, 3), layout="constrained")
    turns = [
        ("yaw", "y", 30, "to our left"),
        ("pitch", "x", -30, "up"),
        ("roll", "z", 30, "clockwise"),
    ]
    for i, (name, axis, degrees, way) in enumerate(turns):
        points = Rotation.from_euler(axis, degrees, degrees=True).apply(mean_face())
        angle = Faces(points[None], np.ones(1), np.ones((1, 68)), np.arange(1)).pose[0, i]
        axes = figure.add_subplot(1, 3, i + 1, title=f"{name} {angle:+.0f}°: {way}")
        for contour in IBUG_68.contours:
            axes.plot(points[contour, 0], -points[contour, 1], "C0")
        reach = 1.35 * np.abs(mean_face()).max()
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect=1)
        axes.axis("off")
    figure.savefig(DOCS / "pose.png")


def chart() -> None:
    """Chart error against time, from the table of models in performance.md."""
    section = (DOCS / "performance.md").read_text("utf-8").split("## Models and peers")[1]
    lines = [line for line in section.split("\n## ")[0].splitlines() if line.startswith("|")]
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=(2, 2000), ylim=(2.6, 3.4))
    for line in lines[2:]:
        name, error, figures, ms = (cell.strip(" `") for cell in line.split("|")[1:5])
        place, ours = (float(ms), float(error)), figures == "measured"
        label = "mxfacelm" if ours else "others: published error, time measured here"
        axes.plot(*place, "oC0" if ours else "sC1", markersize=8, label=label)
        axes.annotate(name, place, (0, -16 if ours else 9), textcoords="offset points", ha="center")
    handles = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
    axes.legend(handles.values(), handles.keys(), loc="lower left")
    axes.set(xlabel="milliseconds a face, on one CPU thread", ylabel="AFLW2000-3D NME, %")
    axes.set_title("Lower and further left is better", loc="left", fontsize=10)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "models.png")


if __name__ == "__main__":
    overlay()
    pose()
    chart()
