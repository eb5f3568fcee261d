import functools
import http.server
import select
import socket
import threading

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mxfacelm import Error
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.inputs import containers, sources
from mxfacelm.inputs.orientation import Orientation
from mxfacelm.inputs.video import Video
from mxfacelm.inputs.yuv import YuvPicture
from tests.inputs.samples import difference, pan, portrait, truncate, write_clip
from tests.inputs.variants import RGB, VIDEO_FILES


def read(source):
    with Video(source) as video:
        return list(video)


@pytest.mark.parametrize("name", VIDEO_FILES)
def test_files_read_as_displayed(name, tmp_path):
    write, expected = VIDEO_FILES[name]
    write(tmp_path / name)
    frames = read(tmp_path / name)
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
    assert difference(read(clip)[0].image, image) < 1.5


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.builds(Orientation, st.booleans(), st.booleans(), st.booleans()),
    st.sampled_from(["yuv420p", "yuv422p10le", "yuv444p"]),
    st.tuples(*[st.integers(0, 190)] * 2, st.integers(32, 300), st.integers(-3, 3)),
)
def test_a_lazy_crop_is_the_crop_of_the_whole_image(orientation, pix_fmt, square):
    smooth = cv2.GaussianBlur(RGB[:-1, :-1], (0, 0), 2)
    frame = av.VideoFrame.from_ndarray(smooth, format="rgb24").reformat(format=pix_fmt)
    picture = YuvPicture(frame, orientation)
    whole = orientation.apply(smooth)
    lazy, eager = (crop(p, Roi(*square), 48) for p in (picture, whole))
    assert difference(lazy, eager) < 3


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_variable_frame_rate(ending, tmp_path):
    times = [0, 20, 70, 500, 510, 1400]
    frames = read(write_clip(tmp_path / f"a.{ending}", pan(6), milliseconds=times))
    assert [1000 * frame.time for frame in frames] == pytest.approx(times)


def test_reordered_frames_in_avi_are_evenly_timed(tmp_path):
    times = [frame.time for frame in read(write_clip(tmp_path / "a.avi", pan(20)))]
    assert np.diff(times) == pytest.approx([0.04] * 19)


def test_joined_recordings_change_size_and_keep_time_rising(tmp_path):
    small, large = portrait(96, 112), portrait()
    parts = [
        write_clip(tmp_path / "part.ts", [image] * 20).read_bytes() for image in (small, large)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    frames = read(tmp_path / "a.ts")
    assert [frame.image.shape for frame in frames] == [small.shape] * 20 + [large.shape] * 20
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) * 0.04)


def test_sound_that_outlasts_the_picture_is_no_early_end(tmp_path):
    assert len(read(write_clip(tmp_path / "a.mkv", pan(5), sound="aac", encore=2000))) == 5


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi"])
def test_a_truncated_file_gives_its_good_frames_and_then_says_so(ending, tmp_path):
    muxing = {"movflags": "faststart"} if ending == "mp4" else {}
    images, frames = pan(40), []
    clip = write_clip(
        tmp_path / f"a.{ending}", images, options={"g": "4"}, container_options=muxing
    )
    with Video(truncate(clip, 0.6)) as video, pytest.raises(Error, match="ended early"):
        for frame in video:
            frames.append(frame)
    assert 15 < len(frames) < 30
    assert difference(frames[12].image, images[12]) < 4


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
            read(tmp_path / name)


def test_leaving_early_ends_the_decoding_thread(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", pan(30))
    with Video(clip) as video:
        first = next(iter(video))
    assert "decoder" not in [thread.name for thread in threading.enumerate()]
    assert difference(first.image, RGB) < 4


def playlist(segment):
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.12,\n{segment}\n#EXT-X-ENDLIST\n"


def test_a_local_playlist_reaches_files_but_not_the_network(tmp_path):
    write_clip(tmp_path / "0.ts", pan(3))
    (tmp_path / "local.m3u8").write_text(playlist("0.ts"))
    assert len(read(tmp_path / "local.m3u8")) == 3
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/0.ts"
        concat = f"ffconcat version 1.0\nfile {url}\n"
        for name, text in {
            "a.m3u8": playlist(url),
            "a.mp4": playlist(url),
            "b.mp4": concat,
        }.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(Error, match=name):
                read(tmp_path / name)
        assert not select.select([server], [], [], 0)[0]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The URL of `tmp_path`, served on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_with_an_end_gives_every_frame(site, tmp_path):
    write_clip(tmp_path / "a.mkv", pan(20))
    assert len(read(f"{site}/a.mkv")) == 20


def test_a_urls_secrets_stay_out_of_messages(site):
    with pytest.raises(Error) as caught:
        read(site.replace("//", "//me:secret@") + "/none.mp4?token=secret")
    assert str(caught.value) == f"{site}/none.mp4: Server returned 404 Not Found"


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
