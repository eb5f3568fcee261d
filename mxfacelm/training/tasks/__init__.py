"""The training tasks. Each module holds one kind of network's sampler, loss and validation.

A module has a function `build(net, recipe, data)` that returns a `Task`, and a set `SETTINGS`
that names the task-specific recipe fields which it reads.
"""

from mxfacelm.training.tasks import appearance, cascade, detector, eyes, faster_rcnn, maps, points

TASKS = {
    "appearance": appearance,
    "cascade": cascade,
    "detector": detector,
    "eyes": eyes,
    "faster-rcnn": faster_rcnn,
    "maps": maps,
    "points": points,
}
"""The module for each `Network.kind`."""
