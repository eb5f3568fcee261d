"""A selection gives the very frames that reading the whole video gives, with less decoding."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mxfacelm import Error
from mxfacelm.inputs.decoding import Decoder
from mxfacelm.inputs.holes import Holes
from mxfacelm.inputs.video import Video
from tests.inputs.samples import pan, read_frames, write_clip

COUNT = 120
UNEVEN = np.random.default_rng(0).choice([20, 40, 60], COUNT).cumsum().tolist()
OPEN = {"g": "12", "x264-params": "open-gop=1:b-adapt=0:scenecut=0"}
HEVC = {"x265-params": "keyint=12:b-adapt=0:bframes=4:log-level=none:pools=none"}
CLIPS = {
    "plain.mp4": {"options": {"g": "12"}, "sound": "aac"},
    "uneven.mp4": {"options": {"g": "12"}, "milliseconds": UNEVEN},
    "trimmed.mp4": {"options": {"g": "12"}, "milliseconds": range(-200, 40 * COUNT - 200, 40)},
    "fragments.mp4": {"options": {"g": "12"}, "container_options": {"movflags": "frag_keyframe"}},
    "open.mp4": {"options": OPEN},
    "open.ts": {"options": OPEN},
    "refresh.mp4": {"options": {"g": "12", "intra-refresh": "1"}},
    "uneven.mkv": {"options": {"g": "12"}, "milliseconds": UNEVEN},
    "hevc.mp4": {"codec": "libx265", "options": {**HEVC, "preset": "ultrafast"}},
    "vp8.webm": {"codec": "libvpx", "options": {"g": "12"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "5"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"g": "12", "bf": "2"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"g": "12"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "reordered.avi": {"options": {"g": "12"}},
    "raw.h264": {"options": {"g": "12"}},
    "joined.ts": {"options": {"g": "12"}},
}
DECODED_THROUGHOUT = ("reordered.avi", "raw.h264")


@pytest.fixture(scope="module", params=CLIPS)
def clip(request, tmp_path_factory):
    """A video's path, and all its frames."""
    path = tmp_path_factory.mktemp("seeking") / request.param
    write_clip(path, pan(COUNT, 64), **CLIPS[request.param])
    if request.param == "joined.ts":
        path.write_bytes(path.read_bytes() * 2)
    return path, read_frames(path, threads=1)


def summary(frames):
    return [(frame.index, round(frame.time, 6), hash(frame.image.tobytes())) for frame in frames]


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 110), st.integers(1, 130), st.sampled_from([1, 2, 7, 31]), st.integers(1, 2))
def test_a_selection_matches_the_whole_video(clip, first, count, every, threads):
    path, whole = clip
    start, end = whole[first].time, whole[first].time + count / 25 + 0.001
    expected = [f for f in whole[::every] if start <= f.time < end]
    if expected:
        frames = read_frames(path, start=start, end=end, every=every, threads=threads)
        assert summary(frames) == summary(expected)


@pytest.mark.parametrize("selection", [{"start": 4.2, "end": 4.4}, {"end": 0.4}, {"every": 100}])
def test_what_is_skipped_is_not_decoded(clip, selection, monkeypatch):
    (path, whole), decoded, decode = clip, [], Decoder._decode

    def counting(self, packets):
        for frame in decode(self, packets):
            decoded.append(frame.pts)
            yield frame

    monkeypatch.setattr(Decoder, "_decode", counting)
    assert read_frames(path, **selection)
    assert len(decoded) < len(whole) * 0.4 or path.name in DECODED_THROUGHOUT


def test_an_mp4_file_is_not_even_read_before_the_start(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", pan(300, 64), options={"g": "10"}, sound="aac")
    read, note = [], Holes.note_frame
    monkeypatch.setattr(Holes, "note_frame", lambda *a: read.append(note(*a)))
    assert [frame.index for frame in read_frames(path, start=11.9)] == [298, 299]
    assert 0 < len(read) < 60


def test_the_sound_of_a_span_is_whole_and_the_rest_is_not_kept(tmp_path):
    path = write_clip(tmp_path / "a.mkv", pan(250, 64), options={"g": "10"}, sound="aac")
    with Video(path, sound=True, start=8, end=9) as video:
        assert video.length == len(list(video)) == 25
        times = [float(packet.pts * packet.time_base) for packet in video.sound.packets]
    assert 6 < times[0] < 8 and times[-1] > 9 and np.diff(times).max() < 0.03


def test_a_span_after_the_end_is_an_error(clip):
    with pytest.raises(Error, match="no frame in the span"):
        read_frames(clip[0], start=1e9)


@pytest.mark.parametrize(
    "wrong",
    [
        {"start": -1},
        {"start": "1"},
        {"start": np.nan},
        {"start": 2, "end": 1},
        {"every": 0},
        {"every": 1.5},
        {"threads": "2"},
    ],
    ids=str,
)
def test_wrong_arguments_are_errors(wrong):
    with pytest.raises(Error, match=" is a .*, not "):
        Video("a.mp4", **wrong)
