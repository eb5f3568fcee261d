"""The key that decides whether a finished result can be used again."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import mxfacelm
from mxfacelm.jobs.settings import Settings
from mxfacelm.outputs import formats


@dataclass(frozen=True)
class ReuseKey:
    """Everything that a result depends on. A result is made again when its key changes."""

    landmarks: str
    """A digest of what decides the landmarks. All formats of an input share it."""
    style: dict[str, Any]
    """The fields of `Style` that this format uses."""

    @classmethod
    def of(
        cls, name: str, settings: Settings, *, input_version: str, weights: str, is_video: bool
    ) -> ReuseKey:
        """Return the key for the format `name` of one input.

        `input_version` changes when the input does, and `weights` is the models' fingerprint.
        """
        parts = {
            "results format": formats.VERSION,
            "release": mxfacelm.__version__,  # The same weights may be used in a better way.
            "input": input_version,
            "weights": weights,
            # The fingerprint identifies the models, so a trained run's folder is free to move.
            "search": asdict(replace(settings.search, model="", detector="")),
            "video": [asdict(settings.tracking), asdict(settings.excerpt)] if is_video else None,
        }
        digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
        return cls(digest, formats.FORMATS[name].used_of(settings.style))
