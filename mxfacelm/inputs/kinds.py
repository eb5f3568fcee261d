"""Telling photos from videos, so that a caller knows which reader a source needs."""

import re
from pathlib import Path
from typing import Literal

from mxfacelm.errors import Error
from mxfacelm.inputs import raw, sources

PHOTO_ENDINGS = re.compile(
    r"\.(jpe?g|jfif|mpo|png|bmp|webp|tiff?|hei[cf]|hif|avif|p[bgpn]m|jp2)$|" + raw.ENDINGS.pattern,
    re.IGNORECASE,
)
VIDEO_ENDINGS = re.compile(
    r"\.(mp4|m4v|mov|qt|mkv|webm|avi|wmv|asf|flv|mpe?g|m2v|ts|m2?ts|vob|3g[p2]|og[vg]|mxf|dv|y4m"
    r"|h?26[45]|hevc|mjpe?g)$",
    re.IGNORECASE,
)


def kind_of(source: sources.VideoSource) -> Literal["photo", "video"] | None:
    """Return "photo" for a source that `read_image` reads, "video" for one that `Video` reads.

    Cameras, URLs, animations, multi-page TIFFs and numbered images (`frame_%04d.png`) are videos.
    A damaged file with the ending of a photo or video counts as one, so that its reader names the
    damage. The result is None for any other file, and for a pipe, which can be read only once;
    `Video` may still play those. A file that is missing or can't be opened raises `Error`.
    """
    path = sources.parse(source)
    if not isinstance(path, Path) or sources.numbered_files(path):
        return "video"
    if not sources.is_regular_file(path):
        return None
    if VIDEO_ENDINGS.search(path.name):
        return "video"

    from mxfacelm.inputs.stills import NotAnImage, PictureFile

    try:
        with PictureFile(path) as file:
            return "video" if file.count > 1 or not file.is_whole else "photo"
    except Error as error:
        if PHOTO_ENDINGS.search(path.name):
            return "photo"
        if isinstance(error, NotAnImage):
            return None
        raise
