"""One picture, stored in each of the ways that people have it."""

import struct
from fractions import Fraction

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms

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


def _edited(write, edit):
    def write_and_edit(path):
        write(path)
        path.write_bytes(edit(path.read_bytes()))

    return write_and_edit


def _exif_with_text_for_gps(orientation):
    tags = struct.pack("<HHIIHHI4s", 0x0112, 3, 1, orientation, 0x8825, 2, 4, b"n/a")
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)


def _floats(pixels):
    return lambda path: cv2.imwrite(
        str(path), np.float32(pixels), [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    )


def _linear_profile():
    """sRGB's ICC profile, with its tone curve made a straight line."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    at = profile.index(b"para") + 12
    profile[at : at + 20] = struct.pack(">5i", 1 << 16, 1 << 16, 0, 1 << 16, 0)
    return bytes(profile)


_LINEAR = np.rint(255 * (RGB / 255) ** 2.2).astype(np.uint8)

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
    "float.tif": (_floats(RGB[..., ::-1] / 255), RGB, 0),
    "float-grey.tif": (_floats(GREY / 255), GREY_RGB, 0),
    "float-to-255.tif": (_floats(RGB[..., ::-1]), RGB, 0),
    "no-end.jpg": (_edited(_saved(quality=95), lambda data: data[:-2]), RGB, 4),
    "no-end-progressive.jpg": (
        _edited(_saved(quality=95, progressive=True), lambda data: data[:-2]),
        RGB,
        4,
    ),
    "no-end-turned.jpg": (_edited(_turned(6, quality=95), lambda data: data[:-2]), RGB, 4),
    "garbage-exif.jpg": (_saved(quality=95, exif=b"Exif\0\0" + bytes(range(99))), RGB, 4),
    "odd-exif.jpg": (_saved(pixels=STORED[6], quality=95, exif=_exif_with_text_for_gps(6)), RGB, 4),
    "exif9.jpg": (_saved(quality=95, exif=_exif(9)), RGB, 4),
    "linear-profile.png": (_saved(pixels=_LINEAR, icc_profile=_linear_profile()), RGB, 6),
    "broken-profile.png": (_saved(icc_profile=b"not a profile"), RGB, 0),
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
    "float a rounding error outside": (RGB / 255 * 1.000002 - 0.000001, RGB),
    "floats to 255": (RGB + 0.2, RGB),
    "12 bits in 16": (RGB.astype(np.uint16) << 4, RGB),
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
