"""The limits on input. They are needed because a few kilobytes of file can ask for gigabytes."""

from mxfacelm.errors import Error

MAX_FACES = 1000
"""The most faces that are reported in one picture."""
SMALLEST_MIN_FACE = 8
"""The smallest size of face, in pixels, that a search may be asked for."""
MAX_PHOTO_PIXELS = 256_000_000
"""The most pixels in a photo. The largest phone cameras have 200 million."""
MAX_FRAME_PIXELS = 100_000_000
"""The most pixels in a video frame, which is three times as many as in 8K."""
NETWORK_TIMEOUT = 15.0
"""Seconds of silence after which a stream counts as lost."""


def too_large(source: object, limit: int) -> Error:
    """Return the error for a picture of more than `limit` pixels."""
    return Error(f"{source}: larger than the limit of {limit // 10**6} megapixels")
