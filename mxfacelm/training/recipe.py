"""The `Recipe` type: everything that decides a training run, apart from its data."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

type Share = Annotated[float, Meta(ge=0, le=1)]
type Amount = Annotated[float, Meta(ge=0, le=1e6)]
type Positive = Annotated[float, Meta(gt=0, le=1e6)]
type Count = Annotated[int, Meta(ge=1)]


@dataclass(frozen=True)
class Augmentation:
    """How training pictures are changed at random. A share is a share of all crops."""

    rotation: Amount = 14.0
    """The standard deviation of the crop's angle, in degrees."""
    shift: Amount = 0.035
    """The standard deviation of the crop's position, as a fraction of its side."""
    zoom: Amount = 0.07
    """The standard deviation of the logarithm of the crop's side."""
    scale_range: tuple[Positive, Positive] | None = None
    """If set, the face's scale is uniform in this range, and its angle within ±`rotation`."""
    rough: Share = 0.0
    """The share that is placed as roughly as a detector places it, and turned by up to 80°."""
    any_roll: Share = 0.0
    """The share of a detector's windows, and of the faces pasted in, that is turned any way."""
    stretch: Amount = 0.0
    """The standard deviation of the logarithm of the factor by which a face is made wider."""
    colour: Amount = 1.0
    """The strength of the changes in brightness, contrast and colour."""
    blur: Share = 0.15
    """The share that is blurred, as a small face is."""
    sharpen: Share = 0.0
    """The share that is sharpened, because real photos are crisper than small stored crops."""
    noise: Share = 0.0
    """The share that gets sensor noise."""
    occlusion: Share = 0.0
    """The share in which a mask, sunglasses, a hand or a patch is drawn over the face."""
    border: Share = 0.0
    """The share in which one side is black, as where a face leaves the picture."""


@dataclass(frozen=True)
class Recipe:
    """A network, the way in which its data is sampled, and its schedule."""

    network: str
    """A name that `mxfacelm.nets.get_model` knows. The network's kind chooses the task."""
    options: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for `get_model`."""
    optimizer: Literal["adam", "muon", "sgd"] = "adam"
    learning_rate: Positive = 2e-3
    momentum: Share = 0.9
    """The momentum of SGD and Muon, and Adam's beta1."""
    weight_decay: Amount = 0.0
    batch: Count = 32
    """The examples in one step, over all devices and machines together."""
    epochs: Count = 50
    epoch_size: Count | None = None
    """The examples in an epoch. By default there are as many as the training split has."""
    drops: tuple[Amount, ...] | None = None
    """The epochs at which the rate is divided by 10. With None, it falls over the last 70%."""
    warmup: Share = 0.01
    """The share of the run over which the rate rises from 0."""
    validation: Share = 0.03
    """The share of the data that is held out."""
    grow: bool = False
    """Whether the model to start from may be a smaller one of the same family."""
    fixed_statistics: bool = False
    """Whether batch norms keep their stored statistics, which helps fine-tuning on little data."""
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0

    # Only some tasks read the fields below. Each task's module lists its own in `SETTINGS`.
    augmentation: Augmentation = Augmentation()
    source_weights: dict[str, Amount] = field(default_factory=dict)
    """How often faces are drawn, by their source: the part of their name before the first slash.
    A source that is not listed has weight 1."""
    corrected_sources: tuple[str, ...] = ()
    """The sources whose labellers place the 2-D points a little differently than we want them."""
    person_sources: tuple[str, ...] = ()
    """The sources in which each group of faces shows one person."""
    hard_negatives: str | None = None
    """A detector whose false detections in the training scenes teach the face score."""
    teacher: str | None = None
    """A landmark model that gives the scenes' faces, which have only boxes, their ROI and roll."""
    eyes: str | None = None
    """The eye model with which the trained model refines its lids and finds the pupils."""
    loss: Literal["sigmoid", "l2"] = "sigmoid"
    """The loss on score maps: Hoang et al.'s equation 5 or their equation 7."""
    sigma: Positive = 1.0
    """The standard deviation of the score maps' Gaussian targets, in map pixels."""
    supervise_stages: bool = True
    """Whether each hourglass's own score maps have a loss too."""
    pretrained: str | None = None
    """A file of ImageNet weights for the backbone."""
    mirror: bool = False
    """Whether the trained model averages each face in a photo with its mirror image."""
    quantize: bool = False
    """Whether the trained model is exported in int8."""

    def rate(self, progress: float) -> float:
        """Return the learning rate once the share `progress` of the run is done."""
        if self.drops is None:
            decay = min(1.0, (1 - progress) / 0.7)
        else:
            decay = 0.1 ** sum(progress >= epoch / self.epochs for epoch in self.drops)
        rise = min(1.0, 0.01 + progress / self.warmup) if self.warmup else 1.0
        return self.learning_rate * decay * rise


COLOUR_SETTINGS = {f"augmentation.{name}" for name in ("colour", "blur", "sharpen", "noise")}
"""The settings that `augment.degrade` reads."""
CROP_SETTINGS = {f"augmentation.{name}" for name in ("rotation", "shift", "zoom", "stretch")}
"""The settings that move a crop."""
FACE_SETTINGS = CROP_SETTINGS | {"augmentation.scale_range", "augmentation.rough"}
"""The settings that `augment.face_crop` reads."""
