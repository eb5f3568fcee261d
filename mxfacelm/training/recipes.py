"""Recipes: all that decides a training run, apart from its data."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Augmentation:
    """Random changes to a training face. Fractions are of the crop's side."""

    rotation: float = 14.0
    """In degrees. This and the next two are deviations of normal distributions."""
    shift: float = 0.035
    zoom: float = 0.07
    scale_range: tuple[float, float] | None = None
    """If set, the face's scale is uniform in this range, and its rotation within ±`rotation`."""
    wide: float = 0.0
    """The share of crops that are placed as roughly as a detector places them."""
    stretch: float = 0.0
    colour: float = 1.0
    """The strength of colour jitter."""
    blur: float = 0.15
    """This and the rest are shares of crops."""
    sharpen: float = 0.0
    noise: float = 0.0
    cover: float = 0.0
    border: float = 0.0
    blink: float = 0.0


@dataclass(frozen=True)
class Recipe:
    """The network, its loss and its schedule."""

    network: str
    options: dict[str, Any] = field(default_factory=dict)
    """For `get_model`."""
    loss: str = ""
    """For score maps: `sigmoid` (eq. 5) or `l2` (eq. 7). Other networks have one loss each."""
    sigma: float = 1.0
    """Of the Gaussian targets, in map pixels."""
    supervise_stages: bool = True
    optimizer: str = "adam"
    """adam, muon or sgd."""
    learning_rate: float = 2e-3
    momentum: float = 0.9
    """Adam's beta1."""
    weight_decay: float = 0.0
    batch: int = 32
    """Over all contexts and machines together."""
    epochs: int = 50
    epoch_size: int | None = None
    """Samples in an epoch; by default as many as the training split has."""
    drops: tuple[float, ...] | None = None
    """The epochs at which the rate is divided by 10. None: it falls evenly over the last 70%."""
    warmup: float = 0.01
    """The share of the run over which the rate rises from 0."""
    augmentation: Augmentation = Augmentation()
    source_weights: dict[str, float] = field(default_factory=dict)
    """How often faces are drawn, by the first part of their names; 1 if not listed."""
    decoys: str | None = None
    """A detector, whose false detections in the training scenes teach the face score."""
    validation: float = 0.03
    """The share of the data that is held out."""
    mirror: bool = False
    """Whether the trained model averages each face in a photo with its mirror image."""
    quantize: bool = False
    """Whether it is exported in int8."""
    pretrained: str | None = None
    """A file of ImageNet weights for the backbone."""
    grow: bool = False
    """Whether the model to start from may be a smaller one of the same family."""
    fixed_statistics: bool = False
    """Whether batch norms keep their stored statistics: for fine-tuning on small batches."""
    seed: int = 0

    def rate(self, progress: float) -> float:
        """The learning rate once the share `progress` of the run is done."""
        if self.drops is None:
            decay = min(1.0, (1 - progress) / 0.7)
        else:
            decay = 0.1 ** sum(progress >= epoch / self.epochs for epoch in self.drops)
        rise = min(1.0, 0.01 + progress / self.warmup) if self.warmup else 1.0
        return self.learning_rate * decay * rise


PAPER = Recipe(
    "paper",
    loss="sigmoid",
    learning_rate=4e-5,
    weight_decay=1e-4,
    batch=32,
    epochs=50,
    drops=(20, 35),
    warmup=0.0,
    augmentation=Augmentation(rotation=50.0, shift=0.0, scale_range=(0.5, 1.2)),
    validation=0.01,
)
"""Hoang et al., section IV-B."""

NARROW = Recipe(
    "hourglass",
    {"map_bias": -4.5},
    loss="sigmoid",
    supervise_stages=False,
    batch=16,
    epochs=8,
    epoch_size=16_000,
    drops=(5.5, 7.5),
    source_weights={"lfw_net": 0.35},
)
"""The paper's architecture, narrowed and scheduled for half an hour on one core."""

ROBUST = Augmentation(
    colour=0.8, wide=0.2, stretch=0.05, blur=0.2, noise=0.2, cover=0.3, border=0.05, blink=0.05
)

LITE = Recipe(
    "lite",
    optimizer="muon",
    learning_rate=3e-3,
    weight_decay=0.05,
    batch=96,
    epochs=45,
    epoch_size=32_000,
    augmentation=ROBUST,
    source_weights={"lfw_net": 0.35},
    decoys="detector",
    mirror=True,
    quantize=True,
)

FINISH = replace(
    LITE,
    learning_rate=8e-4,
    epochs=10,
    augmentation=Augmentation(
        colour=0.6,
        wide=0.12,
        blur=0.1,
        sharpen=0.25,
        noise=0.1,
        cover=0.15,
        border=0.03,
        blink=0.03,
    ),
    source_weights={"lfw_net": 0.25, "300w_lp_ibug": 2.0},
    seed=1,
)
"""Goes on from a `lite` run, with pictures that are more like those it will be given."""

ACCURATE = replace(
    FINISH,
    network="accurate",
    options={"widths": (16, 32, 96, 128, 192), "pairs": (1, 1, 2, 1)},
    grow=True,
    learning_rate=2e-3,
    epochs=23,
    seed=2,
)
"""Grows from a finished `lite` run. The options narrow the network to what a CPU can train."""

DETECTOR = replace(
    LITE, network="detector", batch=64, epochs=18, decoys=None, mirror=False, validation=0.05
)

HOURGLASS = replace(
    NARROW, optimizer="muon", weight_decay=0.02, batch=64, epochs=11, drops=None, mirror=True
)
"""Goes on from a `narrow` run."""


def variants(name: str, base: Recipe, **l2_options: float) -> dict[str, Recipe]:
    """A recipe, and its variants in Tables I and II."""
    return {
        name: base,
        f"{name}-residual": replace(base, options={**base.options, "block": "residual"}),
        f"{name}-binarized": replace(base, options={**base.options, "block": "binarized"}),
        f"{name}-l2": replace(
            base, loss="l2", options={**base.options, "map_bias": 0.0, **l2_options}
        ),
    }


RECIPES = {
    **variants("paper", PAPER),
    # L2's maps span a tenth of what logits do. Unscaled, this rate's noise drowns the jaw's peaks.
    **variants("narrow", NARROW, map_gain=0.1),
    "released": replace(PAPER, network="released"),
    "hourglass": HOURGLASS,
    "hourglass-finish": replace(
        HOURGLASS,
        learning_rate=1.5e-3,
        epochs=14,
        augmentation=Augmentation(colour=0.6, blur=0.1, sharpen=0.25),
        source_weights=FINISH.source_weights,
        seed=1,
    ),
    "lite": LITE,
    "lite-finish": FINISH,
    "accurate": ACCURATE,
    "detector": DETECTOR,
    "detector-finish": replace(DETECTOR, learning_rate=1.5e-3, epochs=16, seed=1),
    "faster-rcnn": Recipe(  # the paper gives no schedule: this is GluonCV's for VOC
        "faster-rcnn",
        optimizer="sgd",
        learning_rate=1e-3,
        weight_decay=5e-4,
        batch=2,
        epochs=20,
        drops=(14,),
    ),
    "cascade": Recipe(
        "cascade", optimizer="sgd", learning_rate=0.03, weight_decay=1e-4, batch=64, epochs=10
    ),
}
