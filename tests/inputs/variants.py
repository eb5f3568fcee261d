"""One picture, stored in each of the ways that people have it."""

from fractions import Fraction

import cv2
import numpy as np
import pillow_heif
from PIL import Image

from tests.inputs.samples import portrait, write_clip

RGB = portrait()
GREY = np.asarray(Image.fromarray(RGB).convert("L"))
GREY_RGB = np.dstack([GREY] * 3)

# EXIF orientation: the stored pixels that it shows upright.
STORED = {
    1: RGB,
    2: RGB[:, ::-1],
    3: RGB[::-1, ::-1],
    4: RGB[::-1],
    5: RGB.swapaxes(0, 1),
    6: np.rot90(RGB),
    7: RGB[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(RGB, -1),
}


def _saved(mode="RGB", pixels=RGB, **options):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, **options)


def _exif(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def _turned(orientation, **options):
    return _saved(pixels=STORED[orientation], exif=_exif(orientation), **options)


def _heic(orientation):
    def write(path):
        heif = pillow_heif.from_pillow(Image.fromarray(STORED[orientation]))
        heif.save(path, quality=90, exif=_exif(orientation))

    return write


def _deep(pixels):
    return lambda path: cv2.imwrite(str(path), pixels.astype(np.uint16) * 257)


def _palette(**options):
    return lambda path: Image.fromarray(RGB).quantize().save(path, **options)


# File name: how to write it, what it shows, and the grey levels that its encoding may lose.
PHOTO_FILES = {
    "grey.png": (_saved("L"), GREY_RGB, 0),
    "grey.jpg": (_saved("L", quality=95), GREY_RGB, 2),
    "grey-alpha.png": (_saved("LA"), GREY_RGB, 0),
    "rgba.png": (_saved("RGBA"), RGB, 0),
    "palette.png": (_palette(), RGB, 4),
    "palette-alpha.png": (_palette(transparency=bytes([255] * 255 + [128])), RGB, 4),
    "still.gif": (_palette(), RGB, 4),
    "cmyk.jpg": (_saved("CMYK", quality=95), RGB, 3),
    "cmyk.tif": (_saved("CMYK"), RGB, 0),
    "colour16.png": (_deep(RGB[..., ::-1]), RGB, 0),
    "colour16.tif": (_deep(RGB[..., ::-1]), RGB, 0),
    "grey16.png": (_deep(GREY), GREY_RGB, 0),
    "grey16.tif": (_deep(GREY), GREY_RGB, 0),
    "grey16.pgm": (_deep(GREY), GREY_RGB, 0),
    "a.webp": (_saved(lossless=True), RGB, 0),
    "a.tiff": (_saved(compression="tiff_lzw"), RGB, 0),
    "a.bmp": (_saved(), RGB, 0),
    "a.avif": (_saved(quality=95, speed=10), RGB, 4),
    "progressive.jpg": (_saved(quality=95, progressive=True), RGB, 4),
    "IMG_0001.HEIC": (_heic(1), RGB, 4),
    "upright-phone.heic": (_heic(6), RGB, 4),
    "heic-named.jpg": (_heic(1), RGB, 4),
    "png-named.jpg": (_saved(format="PNG"), RGB, 0),
    "UPPER.PNG": (_saved(), RGB, 0),
    "no-ending": (_saved(format="PNG"), RGB, 0),
    "été à 東京 (1) 100%.png": (_saved(), RGB, 0),
    **{f"exif{n}.jpg": (_turned(n, quality=95), RGB, 4) for n in STORED},
    **{f"exif6.{ending}": (_turned(6, lossless=True), RGB, 0) for ending in ("png", "tif", "webp")},
}


def _read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


# Name: the array, and what it shows.
ARRAYS = {
    "channels reversed": (RGB[..., ::-1].copy()[..., ::-1], RGB),
    "rows reversed": (RGB[::-1].copy()[::-1], RGB),
    "columns reversed": (RGB[:, ::-1].copy()[:, ::-1], RGB),
    "column-major": (np.asfortranarray(RGB), RGB),
    "window": (np.pad(RGB, [(3, 3), (5, 5), (0, 0)])[3:-3, 5:-5], RGB),
    "read-only": (_read_only(RGB), RGB),
    "2-D": (GREY, GREY_RGB),
    "one channel": (GREY[..., None], GREY_RGB),
    "grey and alpha": (np.dstack([GREY, 0 * GREY]), GREY_RGB),
    "four channels": (np.dstack([RGB, 0 * GREY]), RGB),
    "uint16": (RGB.astype(np.uint16) * 257, RGB),
    "int64": (RGB.astype(np.int64), RGB),
    "float to 1": (RGB / 255, RGB),
    "whole floats to 255": (RGB.astype(np.float32), RGB),
}


def _clip(image=RGB, **options):
    return lambda path: write_clip(path, [image] * 3, **options)


def _gif(path):
    first = Image.fromarray(RGB).quantize()
    others = [first.copy(), first.copy()]
    for i, image in enumerate(others):  # Pillow would merge equal frames
        image.putpixel((i, 0), 0)
    first.save(path, save_all=True, append_images=others, duration=40)


_ODD = RGB[:-1, :-1].copy()
_BT709 = {"colour": {"dst_colorspace": "ITU709"}, "options": {"colorspace": "bt709"}}

# File name: how to write three frames, and what they show.
VIDEO_FILES = {
    "plain.mp4": (_clip(), RGB),
    "turned90.mp4": (_clip(STORED[6], matrix=(0, 1, -1, 0)), RGB),
    "turned180.MOV": (_clip(STORED[3], matrix=(-1, 0, 0, -1)), RGB),
    "turned270.mp4": (_clip(STORED[8], matrix=(0, -1, 1, 0)), RGB),
    "mirrored.mp4": (_clip(STORED[2], matrix=(-1, 0, 0, 1)), RGB),
    "transposed.mp4": (_clip(STORED[5], matrix=(0, 1, 1, 0)), RGB),
    "turned-rgb.mov": (_clip(STORED[6], codec="png", pix_fmt="rgb24", matrix=(0, 1, -1, 0)), RGB),
    "odd.webm": (_clip(_ODD, codec="libvpx"), _ODD),
    "odd444.mp4": (_clip(_ODD, pix_fmt="yuv444p"), _ODD),
    "10-bit.mp4": (_clip(pix_fmt="yuv420p10le"), RGB),
    "10-bit-422.mkv": (_clip(pix_fmt="yuv422p10le"), RGB),
    "bt709.mp4": (_clip(**_BT709), RGB),
    "full-range.avi": (_clip(codec="mjpeg", pix_fmt="yuvj420p"), RGB),
    "grey.mkv": (_clip(GREY_RGB, codec="ffv1", pix_fmt="gray"), GREY_RGB),
    "anamorphic.mp4": (_clip(portrait(144, 224), aspect=Fraction(4, 3)), RGB),
    "animated.gif": (_gif, RGB),
    "raw.h264": (_clip(), RGB),
    "été: 東京 %d.mp4": (_clip(), RGB),
}
