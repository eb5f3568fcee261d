"""The limits on input. A few kilobytes of file can ask for gigabytes."""

from mxfacelm.errors import Error

MAX_FACES = 1000
SMALLEST_MIN_FACE = 8
MAX_PHOTO_PIXELS = 256_000_000
"""Above the 200 megapixels of the largest phone cameras."""
MAX_FRAME_PIXELS = 100_000_000
"""Three times 8K."""


def too_large(source: object, limit: int) -> Error:
    """The error for a picture of more than `limit` pixels."""
    return Error(f"{source}: larger than the limit of {limit // 10**6} megapixels")
