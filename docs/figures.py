"""Draws the manual's pictures: `python docs/figures.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.transform import Rotation

from mxfacelm import Landmarker
from mxfacelm.geometry.layouts import IBUG_68
from mxfacelm.geometry.pose import head_angles, mean_face, rotations
from mxfacelm.inputs.images import read_image
from mxfacelm.outputs.drawing import draw

DOCS = Path(__file__).parent


def overlay() -> None:
    """Both bundled portraits, side by side."""
    panels = []
    for name, box in ("grace_hopper", (65, 30, 465, 430)), ("astronaut", (114, 10, 334, 230)):
        photo = Image.fromarray(read_image(DOCS.parent / "mxfacelm" / "photos" / f"{name}.jpg"))
        image = np.asarray(photo.resize((400, 400), box=box))
        panels.append(draw(image, Landmarker().detect(image)))
    Image.fromarray(np.hstack(panels)).save(DOCS / "overlay.jpg", quality=90)


def pose() -> None:
    """The mean face turned about each axis, titled with the angle that `Faces.pose` reports."""
    figure = Figure(figsize=(7.5, 3), layout="constrained")
    turns = [
        ("yaw", "y", 30, "to our left"),
        ("pitch", "x", -30, "up"),
        ("roll", "z", 30, "clockwise"),
    ]
    for i, (name, axis, degrees, way) in enumerate(turns):
        points = Rotation.from_euler(axis, degrees, degrees=True).apply(mean_face())
        title = f"{name} {head_angles(rotations(mean_face(), points[None]))[0, i]:+.0f}°: {way}"
        axes = figure.add_subplot(1, 3, i + 1, title=title)
        for contour in IBUG_68.contours:
            axes.plot(points[contour, 0], -points[contour, 1], "C0")
        reach = 1.2 * np.abs(mean_face()).max()
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect=1)
        axes.axis("off")
    figure.savefig(DOCS / "pose.png")


def chart() -> None:
    """Error against time, from the table of models in performance.md."""
    section = (DOCS / "performance.md").read_text("utf-8").split("## Models and peers")[1]
    lines = [line for line in section.split("\n## ")[0].splitlines() if line.startswith("|")]
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=(0.3, 1500), ylim=(2.6, 3.2))
    for line in lines[2:]:
        name, error, figures, ms = (cell.strip(" `") for cell in line.split("|")[1:5])
        place, ours = (float(ms), float(error)), figures == "measured"
        label = "mxfacelm" if ours else "others: published error, time measured here"
        axes.plot(*place, "oC0" if ours else "sC1", markersize=8, label=label)
        axes.annotate(name, place, (0, -16 if ours else 9), textcoords="offset points", ha="center")
    handles = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
    axes.legend(handles.values(), handles.keys(), loc="upper right")
    axes.set(xlabel="milliseconds a face, on one CPU thread", ylabel="AFLW2000-3D NME, %")
    axes.set_title("Lower and further left is better", loc="left", fontsize=10)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "models.png")


if __name__ == "__main__":
    overlay()
    pose()
    chart()
