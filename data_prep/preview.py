"""Draws a contact sheet of a record set, on which a wrong origin or order of points shows."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from mxfacelm.common.files import atomic
from mxfacelm.errors import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.geometry.layouts import Layout
from mxfacelm.training.records import Records

TILE = 320
"""The side of a small tile in pixels."""
COLUMNS, ROWS, LARGE = 6, 4, 3
"""The sheet's size in small tiles, and the side of the large tile in its top left corner."""
MARGIN = 1.3
"""A tile's side as a multiple of the longer side of the labels' box."""
FIRST, SECOND, MIDLINE, EXTRA = "orange", "cyan", "white", "lime"
"""The colours of the two points of a mirror pair, of unpaired points, and of boxes and pupils."""
SIGNATURE = "mxfacelm preview"
"""The PNG text field with the checksum of the pixels, by which a sheet is known to be ours."""


def require_replaceable(path: Path) -> None:
    """Raise an `Error` if `path` is anything but an unchanged contact sheet, or absent."""
    if not path.exists(follow_symlinks=False):
        return
    with suppress(OSError), Image.open(path, formats=["PNG"]) as sheet:
        if sheet.info.get(SIGNATURE) == _checksum(sheet):
            return
    raise Error(f"{path}: is not a preview of ours, or was changed; move it out of the way")


def write_preview(records: Records, path: Path) -> None:
    """Write a PNG of samples from all over the set. The first is large, with numbered points."""
    places = [(x, y) for y in range(ROWS) for x in range(COLUMNS) if max(x, y) >= LARGE]
    chosen = np.unique(np.linspace(0, len(records) - 1, len(places) + 1).round().astype(int))
    sheet = Image.new("RGB", (COLUMNS * TILE, ROWS * TILE))
    sheet.paste(_tile(records[0], records.mirror, LARGE * TILE))
    for index, (x, y) in zip(chosen[1:], places, strict=False):
        sheet.paste(_tile(records[index], records.mirror, TILE), (x * TILE, y * TILE))
    info = PngImagePlugin.PngInfo()
    info.add_text(SIGNATURE, _checksum(sheet))
    require_replaceable(path)
    with atomic(path) as draft:
        sheet.save(draft, "PNG", pnginfo=info, compress_level=1)


def _checksum(sheet: Image.Image) -> str:
    return hashlib.sha256(sheet.tobytes()).hexdigest()


def _tile(sample: Sample, mirror: tuple[int, ...] | None, side: int) -> Image.Image:
    """Return the labelled face, or a whole picture without points, `side` pixels square."""
    picture = Image.fromarray(sample.decode())
    xy = sample.points_2d if np.isfinite(sample.points_2d).any() else sample.xy
    known = np.isfinite(xy).all(1)
    extent = xy[known] if known.any() else np.array([(0, 0), picture.size])
    length = int(np.ptp(extent, axis=0).max() * (MARGIN if known.any() else 1)) + 8
    left, top = ((extent.min(0) + extent.max(0) - length) / 2).round().astype(int).tolist()
    tile = picture.crop((left, top, left + length, top + length)).resize((side, side))

    def in_tile(points: np.ndarray) -> list[list[float]]:
        return ((points - (left, top) + 0.5) * side / length - 0.5).tolist()

    draw, radius = ImageDraw.Draw(tile), 1 + side / TILE
    for box in sample.boxes:
        draw.rectangle(np.sort(in_tile(box.reshape(2, 2)), axis=0).ravel().tolist(), outline=EXTRA)
    layout = Layout.of_size(len(xy))
    for contour in () if mirror else layout.contours:
        if known[list(contour)].all():
            draw.line(in_tile(xy[list(contour)]), MIDLINE)
    for pupil in in_tile(sample.pupils[np.isfinite(sample.pupils).all(1)]):
        draw.circle(pupil, radius, EXTRA)
    for index, (x, y) in zip(np.flatnonzero(known), in_tile(xy[known]), strict=True):
        partner = (mirror or layout.mirror)[index]
        colour = FIRST if index < partner else SECOND if index > partner else MIDLINE
        draw.circle((x, y), radius, None if sample.visible[index] == 0 else colour, colour)
        if side > TILE:
            _write(draw, x + radius, y, str(index), colour)
    _write(draw, 4, side - 18, sample.name[-44:].encode("ascii", "replace").decode(), MIDLINE)
    return tile


def _write(draw: ImageDraw.ImageDraw, x: float, y: float, text: str, colour: str) -> None:
    draw.text((x, y), text, colour, font_size=13, stroke_width=1, stroke_fill="black")
