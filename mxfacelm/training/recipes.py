"""The named recipes that `python -m mxfacelm.train` offers."""

from dataclasses import replace

from mxfacelm.training.recipe import Augmentation, Recipe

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
    supervise_stages=False,
    batch=16,
    epochs=8,
    epoch_size=16_000,
    drops=(5.5, 7.5),
    source_weights={"lfw_net": 0.35},
)
"""The paper's architecture, narrowed and scheduled for half an hour on one core."""

HOURGLASS = replace(
    NARROW, optimizer="muon", weight_decay=0.02, batch=64, epochs=11, drops=None, mirror=True
)
"""This continues from a `narrow` run."""

PAPER_THIN = Recipe(
    "paper",
    {"size": 128, "backbone": "thin-resnet50", "stacks": 2, "channels": 64, "inner": 32},
    optimizer="muon",
    learning_rate=2e-3,
    weight_decay=0.02,
    epochs=5,
    epoch_size=16_000,
    grow=True,
    augmentation=Augmentation(colour=0.6, blur=0.1, sharpen=0.25),
    source_weights={"lfw_net": 0.25, "300w_lp_ibug": 2.0, "kdef": 0.5, "yawns": 0.5},
    sigma=1.25,
    supervise_stages=False,
    mirror=True,
)
"""The first stage of the bundled `paper`, at a quarter of its width. It starts from `hourglass`."""

PAPER_THIN_FINISH = replace(
    PAPER_THIN,
    learning_rate=1.5e-3,
    epochs=9,
    source_weights={
        "lfw_net": 0.15,
        "300w_lp_ibug": 2.0,
        "kdef": 0.3,
        "yawns": 0.2,
        "celeba_hq": 0.3,
        "utk": 0.4,
        "closed_eyes": 0.5,
    },
    seed=3,
)
"""This continues from a `paper-thin` run, and draws fewer of the easy, frontal faces."""

PAPER_GROWN = replace(
    PAPER_THIN_FINISH,
    options={"size": 128},
    learning_rate=1e-4,
    warmup=0.1,
    epochs=1,
    epoch_size=3_200,
    quantize=True,
    seed=1,
)
"""The full-size network at 128 px, which starts from a `paper-thin-finish` run."""

LITE = Recipe(
    "lite",
    optimizer="muon",
    learning_rate=2e-3,
    weight_decay=0.05,
    batch=128,
    epochs=16,
    epoch_size=96_000,
    augmentation=Augmentation(
        rotation=12.0,
        shift=0.03,
        zoom=0.06,
        rough=0.12,
        stretch=0.06,
        colour=0.7,
        blur=0.15,
        sharpen=0.2,
        noise=0.12,
        occlusion=0.22,
        border=0.04,
    ),
    # People labelled the first two sources, so they make up two thirds of the examples.
    source_weights={
        "300w": 5.0,
        "aflw_merl": 1.5,
        "300w_lp_ibug": 1.3,
        "closed_eyes": 1.2,
        "yawns": 0.8,
        "celeba_hq": 0.7,
        "aflw": 0.6,
        "kdef": 0.5,
        "utk": 0.5,
        "lfw_net": 0.2,
    },
    corrected_sources=("aflw_merl", "aflw", "celeba_hq", "kdef", "utk", "lfw_net"),
    hard_negatives="detector",
    eyes="eyes",
    mirror=True,
    quantize=True,
)
"""The default landmark network."""

ACCURATE = replace(
    LITE, network="accurate", grow=True, learning_rate=1.5e-3, batch=96, epoch_size=36_000, seed=2
)
"""The larger landmark network, which can start from `lite` or from an earlier `accurate`."""

EYES = Recipe(
    "eyes",
    optimizer="muon",
    learning_rate=3e-3,
    weight_decay=0.05,
    batch=256,
    epochs=12,
    epoch_size=128_000,
    augmentation=Augmentation(
        rotation=8.0, shift=0.055, zoom=0.1, stretch=0.08, blur=0.15, sharpen=0.2, noise=0.25
    ),
    source_weights={
        "300w": 6.0,
        "aflw_merl": 1.2,
        "closed_eyes": 1.2,
        "celeba_hq": 1.8,
        "aflw": 0.4,
        "utk": 0.7,
        "lfw_net": 0.25,
    },
    quantize=True,
)
"""The network that refines the lids and finds the pupils."""

APPEARANCE = Recipe(
    "appearance",
    optimizer="muon",
    learning_rate=4e-3,
    weight_decay=0.05,
    batch=256,
    epochs=12,
    epoch_size=32_000,
    augmentation=Augmentation(
        rotation=4.0, shift=0.03, zoom=0.05, colour=0.9, blur=0.25, noise=0.3, occlusion=0.15
    ),
    source_weights={"kdef": 1.5, "300w_lp_ibug": 1.5, "yawns": 0.1},
    person_sources=("kdef", "300w_lp_ibug"),
    quantize=True,
)
"""The network with which the tracker tells one face from another."""

DETECTOR = Recipe(
    "detector",
    optimizer="muon",
    learning_rate=3e-3,
    weight_decay=0.05,
    batch=64,
    epochs=18,
    epoch_size=32_000,
    augmentation=Augmentation(any_roll=0.4, colour=0.9, blur=0.08, noise=0.2, occlusion=0.3),
    teacher="lite",
    source_weights={"lfw_net": 0.35},
    validation=0.05,
    quantize=True,
)
"""The default face detector."""


def variants(name: str, base: Recipe, **l2_options: float) -> dict[str, Recipe]:
    """Return a recipe under `name`, together with its variants in Tables I and II."""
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
    # The L2 loss wants maps from 0 to 1, a tenth of the range of logits. Without the gain, the
    # noise of this high learning rate is as large as the jaw's peaks.
    **variants("narrow", NARROW, map_gain=0.1),
    "released": replace(PAPER, network="released"),
    "paper-thin": PAPER_THIN,
    "paper-thin-finish": PAPER_THIN_FINISH,
    "paper-grown": PAPER_GROWN,
    "hourglass": HOURGLASS,
    "hourglass-finish": replace(
        HOURGLASS,
        learning_rate=1.5e-3,
        epochs=14,
        augmentation=Augmentation(colour=0.6, blur=0.1, sharpen=0.25),
        source_weights={"lfw_net": 0.25, "300w_lp_ibug": 2.0},
        seed=1,
    ),
    "lite": LITE,
    "lite-finish": replace(LITE, learning_rate=6e-4, epochs=4, seed=1),
    "accurate": ACCURATE,
    "eyes": EYES,
    "appearance": APPEARANCE,
    "detector": DETECTOR,
    "detector-finish": replace(DETECTOR, learning_rate=1.5e-3, epochs=16, seed=1),
    "faster-rcnn": Recipe(  # The paper gives no schedule, so this is GluonCV's for VOC.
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
