"""URLs and playlists. Every server here is the test's own, on loopback."""

import functools
import http.server
import re
import select
import socket
import ssl
import threading
from contextlib import contextmanager

import cv2
import pytest
import trustme

from mxfacelm import Error
from mxfacelm.inputs.video import READ_AHEAD, Video
from tests.inputs.samples import pan, read_frames, read_until_error, write_clip


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves a folder. `?unsized` leaves out the length, and `?cut` hangs up half way."""

    def send_header(self, keyword, value):
        if keyword != "Content-Length" or not self.path.endswith("?unsized"):
            super().send_header(keyword, value)

    def copyfile(self, source, outputfile):
        data = source.read()
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            data = data[int(span[1]) : int(span[2]) + 1]
        outputfile.write(data[: len(data) // 2] if self.path.endswith("?cut") else data)

    def log_message(self, *_):
        pass


@contextmanager
def served(folder, certificate=None):
    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture
def site(tmp_path):
    with served(tmp_path) as url:
        yield url


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """A certificate authority that stands in for the system's store."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "store.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "store.pem"))
    return authority


def write_playlist(folder):
    """Write a.m3u8, with five segments of 25 frames, from a0.ts to a4.ts."""
    muxing = {"hls_time": "1", "hls_list_size": "0"}
    options = {"g": "25", "sc_threshold": "0"}
    return write_clip(folder / "a.m3u8", pan(125, 64), options=options, container_options=muxing)


def playlist(segment):
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.12,\n{segment}\n#EXT-X-ENDLIST\n"


@pytest.mark.parametrize("query", ["", "?unsized"])
@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.webm", "a.h264", "a.flv"])
def test_a_finite_download_gives_every_frame(name, query, site, tmp_path):
    codec, muxing = ("libvpx", {"live": "1"}) if name == "a.webm" else ("libx264", {})
    write_clip(tmp_path / name, pan(4 * READ_AHEAD, 64), codec=codec, container_options=muxing)
    with Video(f"{site}/{name}{query}") as video:
        assert not video.live
        assert [frame.index for frame in video] == list(range(4 * READ_AHEAD))


def test_a_download_that_breaks_off_says_so(site, tmp_path):
    write_clip(tmp_path / "a.ts", pan(60, 64), options={"g": "5"})
    frames, message = read_until_error(f"{site}/a.ts?cut")
    assert 20 < len(frames) < 40 and "ended early" in message


def test_a_server_that_cannot_seek_still_gives_a_span(site, tmp_path):
    muxing = {"movflags": "faststart"}
    write_clip(tmp_path / "a.mp4", pan(100, 64), options={"g": "10"}, container_options=muxing)
    assert [frame.index for frame in read_frames(f"{site}/a.mp4", start=3.8)] == [*range(95, 100)]


def test_a_network_camera_drops_the_frames_that_the_caller_was_not_ready_for(site, tmp_path):
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    photos = [cv2.imencode(".jpg", image)[1].tobytes() for image in pan(20, 64)]
    (tmp_path / "camera").write_bytes(b"".join(head % len(p) + p + b"\r\n" for p in photos))
    with Video(f"{site}/camera?unsized") as video:
        assert video.live
        video._thread.join(10)
        assert next(iter(video)).index == 19


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("missing", [0, 2, 4])
def test_a_missing_segment_gives_the_others_and_then_an_error(missing, remote, site, tmp_path):
    path = write_playlist(tmp_path)
    source = f"{site}/a.m3u8" if remote else path
    assert len(read_frames(source)) == 125
    (tmp_path / f"a{missing}.ts").unlink()
    frames, message = read_until_error(source)
    assert len(frames) == 100 and "lacks" in message


def test_a_missing_segment_matters_only_to_a_span_that_holds_it(tmp_path):
    path = write_playlist(tmp_path)
    (tmp_path / "a2.ts").unlink()
    assert len(read_frames(path, end=1)) == 25
    assert "lacks" in read_until_error(path, start=1, end=4)[1]


@pytest.mark.parametrize(("name", "count"), [("a0.ts", 25), ("a.m3u8", 125)])
def test_https_accepts_a_trusted_certificate(name, count, authority, tmp_path):
    write_playlist(tmp_path)
    with served(tmp_path, authority.issue_cert("127.0.0.1")) as url:
        assert len(read_frames(f"{url}/{name}")) == count


def test_a_missing_segment_over_https(authority, tmp_path):
    write_playlist(tmp_path)
    (tmp_path / "a2.ts").unlink()
    with served(tmp_path, authority.issue_cert("127.0.0.1")) as url:
        frames, message = read_until_error(url.replace("//", "//me:secret@") + "/a.m3u8")
    assert len(frames) == 100 and "lacks" in message and "secret" not in message


@pytest.mark.parametrize("secure", [False, True])
def test_a_remote_playlist_reaches_no_local_file(secure, authority, tmp_path):
    (tmp_path / "a.m3u8").write_text(playlist(write_clip(tmp_path / "a.ts", pan(3, 64)).as_uri()))
    certificate = authority.issue_cert("127.0.0.1") if secure else None
    with served(tmp_path, certificate) as url, pytest.raises(Error, match="not a video"):
        read_frames(f"{url}/a.m3u8")


def test_an_https_playlist_of_byte_ranges(authority, tmp_path):
    muxing = {"hls_time": "1", "hls_list_size": "0", "hls_flags": "single_file"}
    write_clip(tmp_path / "a.m3u8", pan(75, 64), options={"g": "25"}, container_options=muxing)
    with served(tmp_path, authority.issue_cert("127.0.0.1")) as url:
        assert len(read_frames(f"{url}/a.m3u8")) == 75


@pytest.mark.parametrize("name", ["a.ts", "a.m3u8"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("fault", ["unknown authority", "other host"])
def test_https_refuses_a_bad_certificate(fault, host, name, authority, tmp_path):
    write_clip(tmp_path / "a.ts", pan(3, 64))
    if fault == "other host":
        certificate = authority.issue_cert("other.invalid")
    else:
        certificate = trustme.CA().issue_cert(host)
    with served(tmp_path, certificate) as url, pytest.raises(Error, match="certificate"):
        read_frames(f"{url.replace('127.0.0.1', host)}/{name}")


def test_a_playlists_segments_need_a_good_certificate_too(authority, site, tmp_path):
    write_clip(tmp_path / "a.ts", pan(3, 64))
    with served(tmp_path, trustme.CA().issue_cert("127.0.0.1")) as url:
        (tmp_path / "a.m3u8").write_text(playlist(f"{url}/a.ts"))
        with pytest.raises(Error):
            read_frames(f"{site}/a.m3u8")


def test_a_protocol_that_is_not_built_in_is_refused_by_name():
    with pytest.raises(Error, match="must begin with one of http"):
        Video("srt://127.0.0.1:0")


def test_a_local_playlist_reaches_files_but_not_the_network(tmp_path):
    write_clip(tmp_path / "0.ts", pan(3))
    (tmp_path / "local.m3u8").write_text(playlist("0.ts"))
    assert len(read_frames(tmp_path / "local.m3u8")) == 3
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/0.ts"
        concat = f"ffconcat version 1.0\nfile {url}\n"
        files = {"a.m3u8": playlist(url), "a.mp4": playlist(url), "b.mp4": concat}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(Error, match=name):
                read_frames(tmp_path / name)
        assert not select.select([server], [], [], 0)[0]


def test_a_urls_secrets_stay_out_of_messages(site):
    with pytest.raises(Error) as caught:
        read_frames(site.replace("//", "//me:secret@") + "/none.mp4?token=secret")
    assert str(caught.value) == f"{site}/none.mp4: Server returned 404 Not Found"
