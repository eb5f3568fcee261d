"""Fetching the parts of an HLS playlist over HTTPS, on FFmpeg's behalf.

FFmpeg does not hand our certificate file on to a playlist's segments, and the TLS library in
PyAV's wheel finds the system's store only on Red Hat's systems. Python finds it everywhere.
"""

import base64
import io
import ssl
from collections.abc import Mapping
from http.client import HTTPException
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from mxfacelm.common.limits import NETWORK_TIMEOUT
from mxfacelm.errors import Error

MAX_SEGMENT_BYTES = 256_000_000
"""The most that is read of one segment. Ten seconds of 4K video take about a tenth of this."""


class Fetcher:
    """Serves as PyAV's `io_open` for the playlist at `url`, which an `Error` calls `name`."""

    def __init__(self, url: str, name: str) -> None:
        self._name, self._context = name, ssl.create_default_context()
        try:
            with urlopen(_request(url), timeout=NETWORK_TIMEOUT, context=self._context) as reply:
                moved = reply.url != _request(url).full_url
                self.url: str = reply.url if moved else url
                """Where the playlist is after any redirection. Its segments are relative to it."""
        except (OSError, ValueError) as error:
            raise Error(f"{name}: {getattr(error, 'reason', error)}") from None
        except HTTPException:  # Its message may hold the URL's query.
            raise Error(f"{name}: not a valid URL, or not a valid reply") from None

    def __call__(self, url: str, _flags: int, options: Mapping[str, str]) -> io.BytesIO:
        """Return a part's bytes. A lost part is empty, so that FFmpeg goes on to the next."""
        if url.startswith("crypto"):
            raise Error(f"{self._name}: its segments are encrypted; download it first")
        try:
            request = _request(url)
            if "end_offset" in options:
                last = int(options["end_offset"]) - 1
                request.add_header("Range", f"bytes={options['offset']}-{last}")
            with urlopen(request, timeout=NETWORK_TIMEOUT, context=self._context) as reply:
                return io.BytesIO(reply.read(MAX_SEGMENT_BYTES))
        except OSError, ValueError, HTTPException:
            return io.BytesIO()


def _request(url: str) -> Request:
    """Make a request for an HTTP(S) URL, with any password moved into a header."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):  # A remote playlist must not reach local files.
        raise ValueError("not an HTTP or HTTPS URL")
    user, _, host = parts.netloc.rpartition("@")
    request = Request(parts._replace(netloc=host).geturl())
    if user:
        token = base64.b64encode(unquote(user).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request
