"""Opening video files and URLs with FFmpeg, and saying why that failed."""

import errno
import re
import warnings
from pathlib import Path

import av
from av.container import InputContainer

from mxfacelm.common.limits import MAX_FRAME_PIXELS, NETWORK_TIMEOUT, too_large
from mxfacelm.errors import Error

SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srtp", "udp", "tcp", "tls")
"""How a URL may begin. PyAV's wheels have all of these."""

# A playlist can name anything, so a local one may reach only files, and a remote one no files.
_LOCAL_PROTOCOLS = "file,crypto,data"
_REMOTE_PROTOCOLS = ",".join([*SCHEMES, "httpproxy", "crypto", "data"])
_ENCRYPTED = ("https:", "rtsps:", "rtmps:", "tls:")
_HTTPS_PLAYLIST = re.compile(r"https:[^?#]*\.m3u8?([?#]|$)", re.IGNORECASE)
_TEXT_ART = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would play a text file as a video.


def open_container(source: Path | str, name: str) -> InputContainer:
    """Open a local file or a URL. `name` is what an `Error` calls it."""
    fetch = None
    if isinstance(source, Path):
        # The prefix keeps a file's name from being read as a protocol.
        address, options, timeout = f"file:{source}", {"protocol_whitelist": _LOCAL_PROTOCOLS}, None
    else:
        scheme, _, rest = source.partition(":")
        if scheme.lower() not in SCHEMES:
            raise Error(f"{name}: a URL must begin with one of {', '.join(SCHEMES)}")
        address, options, timeout = f"{scheme.lower()}:{rest}", _network_options(), NETWORK_TIMEOUT
        if _HTTPS_PLAYLIST.match(address):
            from mxfacelm.inputs.https import Fetcher

            fetch = Fetcher(address, name)
            address = fetch.url
    limit = {"max_pixels": str(MAX_FRAME_PIXELS)}
    try:
        # The TLS options go unused on a plain connection, but are needed if it is redirected.
        with warnings.catch_warnings(action="ignore", category=av.UnusedOptionWarning):
            return av.open(
                address,
                "r",
                options=limit,
                container_options=options,
                timeout=timeout,
                io_open=fetch,
            )
    except av.FFmpegError as error:  # FFmpeg's own message holds the URL's password.
        raise Error(f"{name}: {_cause(error, source)}") from None


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """Return the first video stream that is not cover art, or raise `Error`."""
    cover = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover]
    if not streams or container.format.name in _TEXT_ART:
        raise Error(f"{name}: holds no video")
    codec = streams[0].codec_context
    if codec is None:
        raise Error(f"{name}: there is no decoder for its video")
    if codec.width * codec.height > MAX_FRAME_PIXELS:
        raise too_large(name, MAX_FRAME_PIXELS)
    return streams[0]


def is_live(source: Path | str, container: InputContainer) -> bool:
    """Tell whether the source goes on at its own pace, whether or not we keep up.

    Over HTTP, a download of unknown length looks just like a broadcast. Dropping its frames would
    lose them for good, so only an unfinished playlist and a camera's MJPEG count as live there.
    """
    if isinstance(source, Path) or container.duration:
        return False
    if not source.lower().startswith("http"):
        return True
    kind = container.format.name
    return kind in ("hls", "dash") or (kind == "mpjpeg" and (container.size or 0) <= 0)


def _network_options() -> dict[str, str]:
    import ssl

    options = {"protocol_whitelist": _REMOTE_PROTOCOLS, "tls_verify": "1"}
    # FFmpeg aborts the process if it reuses a connection after a playlist's missing segment.
    options["http_persistent"] = "0"
    # The TLS library in PyAV's wheel does not know where this system keeps its certificates.
    if certificates := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = certificates
    return options


def _cause(error: av.FFmpegError, source: Path | str) -> str:
    if isinstance(error, av.ExitError):
        return f"no answer in {NETWORK_TIMEOUT:g} s"
    if isinstance(source, str):
        if error.errno == errno.EIO and source.lower().startswith(_ENCRYPTED):
            return "no secure connection: the server's certificate is not trusted, or it hung up"
        if not isinstance(error, av.InvalidDataError):
            return str(error.strerror)
    elif source.is_file() and not source.stat().st_size:
        return "empty file"
    elif isinstance(error, OSError):
        return str(error.strerror)
    return "not a video, or one that is damaged or unfinished"
