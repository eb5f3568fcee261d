"""Videos that are cut off, damaged or merely odd."""

import av
import numpy as np
import pytest

from tests.inputs.samples import (
    difference,
    pan,
    read_frames,
    read_until_error,
    truncate,
    write_clip,
)

CODECS = {"webm": "libvpx", "mpg": "mpeg2video", "wmv": "wmv2"}


def clip(folder, ending, images, **arguments):
    muxing = {
        "mp4": {"movflags": "faststart"},
        "mkv": {"cluster_time_limit": "200"},
        "webm": {"cluster_time_limit": "200"},
    }
    return write_clip(
        folder / f"a.{ending}",
        images,
        codec=CODECS.get(ending, "libx264"),
        options={"g": "5"},
        container_options=muxing.get(ending),
        **arguments,
    )


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi"])
def test_a_truncated_file_gives_its_good_frames_and_then_says_so(ending, tmp_path):
    images = pan(40)
    frames, message = read_until_error(truncate(clip(tmp_path, ending, images), 0.6))
    assert 15 < len(frames) < 30 and "ended early" in message
    assert difference(frames[12].image, images[12]) < 4


@pytest.mark.parametrize(("filler", "sound"), [("zeros", None), ("noise", "mp2")])
@pytest.mark.parametrize("ending", ["mp4", "mkv", "webm", "avi", "ts", "flv", "mpg", "wmv"])
def test_a_damaged_middle_gives_the_frames_on_both_sides_and_then_says_so(
    ending, filler, sound, tmp_path
):
    images = pan(60, 96)
    path = clip(tmp_path, ending, images, sound=None if ending in ("webm", "flv") else sound)
    assert len(read_frames(path)) == 60
    data = bytearray(path.read_bytes())
    at, size = len(data) * 4 // 10, len(data) // 5
    data[at : at + size] = (
        bytes(size) if filler == "zeros" else np.random.default_rng(0).bytes(size)
    )
    path.write_bytes(data)
    frames, message = read_until_error(path)
    assert 35 < len(frames) < 60 and ("damaged" in message or "lacks" in message)
    assert difference(frames[0].image, images[0]) < 5
    assert difference(frames[-1].image, images[-1]) < 5


def test_damage_outside_the_span_is_no_fault(tmp_path):
    path = truncate(clip(tmp_path, "mkv", pan(60, 64)), 0.6)
    assert len(read_frames(path, start=0.4, end=0.8)) == 10


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts", "wmv"])
@pytest.mark.parametrize(("pause", "sound"), [(3_600_000, None), (4000, "mp2")])
def test_a_pause_in_the_timestamps_is_kept_and_is_no_damage(ending, pause, sound, tmp_path):
    times = [40 * i + pause * (i >= 10) for i in range(20)]
    frames = read_frames(clip(tmp_path, ending, pan(20), milliseconds=times, sound=sound))
    assert [1000 * (frame.time - frames[0].time) for frame in frames] == pytest.approx(times)


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi"])
def test_latin_1_metadata(ending, tmp_path):
    path = clip(tmp_path, ending, pan(3, 64), title="caf# cr#me")
    assert b"caf# cr#me" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"caf# cr#me", "café crème".encode("latin-1")))
    assert len(read_frames(path)) == 3


def test_a_recording_that_begins_between_key_frames_is_whole(tmp_path):
    path = clip(tmp_path, "ts", pan(30, 64))
    with av.open(path) as file:
        third = [packet.pos for packet in file.demux()][2]
    path.write_bytes(path.read_bytes()[third:])
    assert len(read_frames(path)) == 25
    assert [frame.index for frame in read_frames(path, every=12)] == [0, 12, 24]
