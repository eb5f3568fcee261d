import threading

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mxfacelm import Error
from mxfacelm.geometry.pictures import crop, resized
from mxfacelm.geometry.roi import Roi
from mxfacelm.inputs import containers, sources
from mxfacelm.inputs.orientation import Orientation
from mxfacelm.inputs.video import Video
from mxfacelm.inputs.yuv import Converter, YuvPicture
from tests.inputs.samples import difference, pan, portrait, read_frames, truncate, write_clip
from tests.inputs.variants import GREY, RGB, VIDEO_FILES


@pytest.mark.parametrize("name", VIDEO_FILES)
def test_files_read_as_displayed(name, tmp_path):
    write, expected = VIDEO_FILES[name]
    write(tmp_path / name)
    frames = read_frames(tmp_path / name)
    assert [frame.index for frame in frames] == [0, 1, 2]
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08])
    assert frames[-1].picture.shape == expected.shape
    assert difference(frames[-1].image, expected) < 5
    assert not len(frames[0].faces)


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("name", "tag"), [("ITU601", "smpte170m"), ("ITU709", "bt709")])
def test_the_streams_colour_matrix_and_range_are_used(name, tag, full_range, tmp_path):
    image = np.full((32, 32, 3), (220, 60, 30), np.uint8)
    colour = {"dst_colorspace": name, "dst_color_range": 1 + full_range}
    options = {"colorspace": tag, "color_range": "pc" if full_range else "tv"}
    clip = write_clip(tmp_path / "a.mp4", [image], colour=colour, options=options)
    assert difference(read_frames(clip)[0].image, image) < 1.5


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.builds(Orientation, st.booleans(), st.booleans(), st.booleans()),
    st.sampled_from(["yuv420p", "yuv422p10le", "yuv444p"]),
    st.tuples(*[st.integers(0, 190)] * 2, st.integers(32, 300), st.integers(-3, 3)),
)
def test_a_lazy_crop_is_the_crop_of_the_whole_image(orientation, pix_fmt, place):
    smooth = cv2.GaussianBlur(RGB[:-1, :-1], (0, 0), 2)
    frame = av.VideoFrame.from_ndarray(smooth, format="rgb24").reformat(format=pix_fmt)
    picture = YuvPicture(frame, orientation)
    whole = orientation.apply(smooth)
    lazy, eager = (crop(p, Roi(*map(float, place)), 48) for p in (picture, whole))
    assert difference(lazy, eager) < 3


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_variable_frame_rate(ending, tmp_path):
    times = [0, 20, 70, 500, 510, 1400]
    frames = read_frames(write_clip(tmp_path / f"a.{ending}", pan(6), milliseconds=times))
    assert [1000 * frame.time for frame in frames] == pytest.approx(times)


def test_reordered_frames_in_avi_are_evenly_timed(tmp_path):
    times = [frame.time for frame in read_frames(write_clip(tmp_path / "a.avi", pan(20)))]
    assert np.diff(times) == pytest.approx([0.04] * 19)


def test_joined_recordings_change_size_and_keep_time_rising(tmp_path):
    small, large = portrait(96, 112), portrait()
    parts = [
        write_clip(tmp_path / "part.ts", [image] * 20).read_bytes() for image in (small, large)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    frames = read_frames(tmp_path / "a.ts")
    assert [frame.image.shape for frame in frames] == [small.shape] * 20 + [large.shape] * 20
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) * 0.04)


def test_sound_that_outlasts_the_picture_is_no_early_end(tmp_path):
    assert len(read_frames(write_clip(tmp_path / "a.mkv", pan(5), sound="aac", encore=2000))) == 5


def test_every_pixel_format_gives_a_picture_or_an_error():
    refused = set()
    for name in av.video.format.names:
        try:
            frame = av.VideoFrame(34, 18, name)
        except av.FFmpegError, ValueError:  # It is a format of some graphics card.
            continue
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        try:
            assert Converter("a", 1)(frame).shape == (18, 34, 3)
        except Error as error:
            assert name in str(error)
            refused.add(name)
    assert not refused & {"gray", "gray16le", "pal8", "gbrp", "yuva420p", "nv12", "bayer_rggb8"}


@pytest.mark.parametrize("tag", ["colorspace", "color_trc", "color_primaries"])
@pytest.mark.parametrize("pix_fmt", ["yuv411p", "gbrp", "gray", "yuv420p"])
def test_no_colour_tag_is_refused(tag, pix_fmt):
    for code in range(19):
        grey = np.full((16, 16, 3), 100, np.uint8)
        frame = av.VideoFrame.from_ndarray(grey, format="rgb24").reformat(format=pix_fmt)
        setattr(frame, tag, code)
        image = resized(Converter("a", 2)(frame), 1)
        assert image.shape == (16, 32, 3) and 60 < image.min() <= image.max() < 125


@pytest.mark.parametrize(
    ("transfer", "levels"), [("smpte2084", (0.38, 0.58)), ("arib-std-b67", (0.38, 0.75))]
)
def test_hdr_is_tone_mapped(transfer, levels, tmp_path):
    """ITU-R BT.2408 gives these levels for a grey card and for white."""
    image = np.zeros((32, 32, 3), np.uint8)
    image[:16], image[16:] = (round(255 * level) for level in levels)
    options = {"x264-params": f"transfer={transfer}:colorprim=bt2020"}
    path = write_clip(tmp_path / "a.mp4", [image], pix_fmt="yuv420p10le", options=options)
    shown = read_frames(path)[0].image
    assert 92 < shown[8].mean() < 118 and shown[24].mean() > 235


def test_ten_bit_samples_in_a_sixteen_bit_video_keep_their_depth(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25, width=192, height=224, pix_fmt="gray16le")
        for samples in (GREY.astype(np.uint16) * 4, GREY.astype(np.uint16)):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(samples, format="gray16le")))
        file.mux(stream.encode(None))
    bright, dark = (frame.image[..., 0] for frame in read_frames(tmp_path / "a.mkv"))
    assert np.array_equal(bright, GREY) and np.array_equal(dark, GREY // 4)


def test_what_is_transparent_in_a_video_is_not_seen(tmp_path):
    rgba = np.dstack([RGB, np.full_like(GREY, 255)])
    rgba[:, :96, 3] = 0
    with av.open(tmp_path / "a.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25, width=192, height=224, pix_fmt="yuva444p")
        file.mux(stream.encode(av.VideoFrame.from_ndarray(rgba, format="rgba")))
        file.mux(stream.encode(None))
    image = read_frames(tmp_path / "a.mkv")[0].image
    assert (image[:, :96] == 255).all() and difference(image[:, 96:], RGB[:, 96:]) < 3


@pytest.mark.parametrize("source", [None, 1.5, True, -1, 10**12, b"a.mp4", ["a"], "a\0", RGB])
def test_wrong_sources_are_errors(source):
    with pytest.raises(Error):
        Video(source)


def test_stop_ends_the_iteration(tmp_path):
    with Video(write_clip(tmp_path / "a.mp4", pan(30, 64))) as video:
        assert [video.stop() or frame.index for frame in video] == [0]


def test_bad_files_are_named(tmp_path, monkeypatch):
    truncate(write_clip(tmp_path / "unfinished.mp4", pan(5)), 0.5)
    write_clip(tmp_path / "large.mp4", pan(1))
    monkeypatch.setattr(containers, "MAX_FRAME_PIXELS", 1000)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Some notes.\n" * 300)
    for name, message in {
        "missing.mp4": "No such file",
        "empty.mp4": "empty file",
        "unfinished.mp4": "not a video, or one that is damaged",
        "notes.txt": "holds no video",
        "large.mp4": "larger than the limit",
    }.items():
        with pytest.raises(Error, match=f"{name}: {message}"):
            read_frames(tmp_path / name)


def test_leaving_early_ends_the_decoding_thread(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", pan(30))
    with Video(clip) as video:
        first = next(iter(video))
    assert "decoder" not in [thread.name for thread in threading.enumerate()]
    assert difference(first.image, RGB) < 4


class FakeCapture:
    def __init__(self, index):
        self.images = [RGB[..., ::-1].copy()] * 5 if index == 0 else []

    def isOpened(self):
        return bool(self.images)

    def get(self, _):
        return 0

    def read(self):
        return (True, self.images.pop()) if self.images else (False, None)

    def release(self):
        self.images = []


def test_a_camera_gives_its_newest_frame_and_reports_its_loss(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", FakeCapture)
    with Video("0") as video:
        video._thread.join()
        frames = iter(video)
        frame = next(frames)
        assert frame.index == 4 and np.array_equal(frame.image, RGB)
        with pytest.raises(Error, match="camera 0: stopped sending"):
            next(frames)
    with pytest.raises(Error, match="camera 1: not found"):
        Video(1)


def test_a_file_named_like_a_camera_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2024").mkdir()
    assert (sources.parse("2024").name, sources.parse("2")) == ("2024", 2)
