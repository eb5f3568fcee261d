"""The task of Faster R-CNN (Ren et al.), whose two stages are trained jointly."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from mxfacelm.errors import Error
from mxfacelm.geometry.boxes import box_sizes, iou
from mxfacelm.nets.base import Network, Tensor, standardize
from mxfacelm.nets.compat import Block, HybridBlock, autograd, mx
from mxfacelm.nets.faster_rcnn import MAX_LABELS, STRIDE
from mxfacelm.training.data import Arrays, Samples
from mxfacelm.training.losses import cross_entropy
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.task import Data, Task, detection_error
from mxfacelm.vision.detectors.faster_rcnn import fitted

SETTINGS = {"pretrained"}

ANCHORS_PER_IMAGE = 256
SMALLEST_FACE = 8
"""The least size of a face in pixels of the scaled image. No anchor could match a smaller one."""


def anchor_targets(anchors: np.ndarray, boxes: np.ndarray, rng: Generator) -> Arrays:
    """Return each anchor's label (A,) and its offsets (A, 4) to the box that it matches.

    A label is 1 for a face, 0 for background and -1 for an unused anchor. GluonCV has such a
    function too, but it takes no seed, and it calls MXNet, which is not safe in a loader's thread.
    """
    labels = np.full(len(anchors), -1, np.float32)
    offsets = np.zeros((len(anchors), 4), np.float32)
    overlap = iou(anchors, boxes)
    best = overlap.max(1, initial=0)
    is_face = best >= 0.7
    is_face[overlap.argmax(0)] = True
    faces = rng.permutation(np.flatnonzero(is_face))[: ANCHORS_PER_IMAGE // 2]
    others = rng.permutation(np.flatnonzero(~is_face & (best < 0.3)))
    labels[faces], labels[others[: ANCHORS_PER_IMAGE - len(faces)]] = 1, 0
    if len(boxes):
        a, b = anchors[faces], boxes[overlap[faces].argmax(1)]
        sides = a[:, 2:] - a[:, :2]
        shift = (b[:, :2] + b[:, 2:] - a[:, :2] - a[:, 2:]) / 2
        offsets[faces] = np.c_[shift / sides, np.log((b[:, 2:] - b[:, :2]) / sides)]
    return labels, offsets


class SceneSampler:
    """Scales and mirrors whole pictures, and pads or cuts them to one size so that they stack.

    An example is the image, its boxes (MAX_LABELS, 4) padded with -1, and its `anchor_targets`.
    """

    def __init__(self, samples: Samples, net: Network) -> None:
        self.samples = samples.partition(lambda sample: len(sample.boxes))[1]
        if not self.samples:
            raise Error("Faster R-CNN needs a record set with face boxes, such as wider-train")
        self.height, self.width = net.size, net.long_side
        grid = net.rcnn.rpn.anchor_generator.anchors.value.asnumpy()[0, 0]
        self.anchors = grid[: math.ceil(self.height / STRIDE)].reshape(-1, 4)

    def __len__(self) -> int:
        return len(self.samples)

    def __call__(self, index: int, rng: Generator) -> Arrays:
        sample = self.samples[index]
        image, scale = fitted(sample.decode(), self.height)
        boxes = sample.boxes * scale
        if rng.random() < 0.5:
            image, boxes[:, [0, 2]] = image[:, ::-1], image.shape[1] - boxes[:, [2, 0]]
        top = rng.integers(max(len(image) - self.height, 0) + 1)
        image, boxes = image[top : top + self.height], boxes - (0, top, 0, top)
        canvas = np.full((self.height, self.width, 3), 128, np.uint8)
        canvas[: len(image), : image.shape[1]] = image

        visible = boxes.clip(0, image.shape[1::-1] * 2)
        large = box_sizes(visible) >= np.maximum(SMALLEST_FACE, box_sizes(boxes) / 2)
        boxes = rng.permutation(visible[large])[:MAX_LABELS].astype(np.float32)
        padded = np.pad(boxes, ((0, MAX_LABELS - len(boxes)), (0, 0)), constant_values=-1)
        return canvas, padded, *anchor_targets(self.anchors, boxes, rng)


class ImageLoss(HybridBlock):
    """One image's loss: for each stage, cross-entropy plus smooth L1 over its sampled regions."""

    def __init__(self, net: Network) -> None:
        super().__init__()
        self.net = net

    def hybrid_forward(
        self, F: Any, image: Tensor, boxes: Tensor, labels: Tensor, offsets: Tensor
    ) -> Tensor:
        classes = F.zeros_like(boxes.slice_axis(2, 0, 1))
        with autograd.train_mode():  # GluonCV picks its outputs by the mode
            outputs = self.net.rcnn(standardize(image), boxes, classes)
        logits, moves, _, _, _, rpn_logits, rpn_moves, _, targets, move_targets, masks, _ = outputs

        used, is_face = labels >= 0, labels > 0
        first = cross_entropy(F, rpn_logits.squeeze(axis=2), labels) * used
        first = first + F.smooth_l1(rpn_moves - offsets, scalar=3).sum(axis=2) * is_face
        sampled = F.stop_gradient(targets >= 0)
        second = (-F.pick(F.log_softmax(logits), F.stop_gradient(targets)) * sampled).sum()
        miss = (moves - F.stop_gradient(move_targets)) * F.stop_gradient(masks)
        second = second + F.smooth_l1(miss, scalar=1).sum()
        return first.sum() / used.sum() + second / F.maximum(sampled.sum(), 1)


class FasterRcnnObjective(Block):
    """Applies `ImageLoss` to each image in turn, because GluonCV's graph has a fixed batch size."""

    def __init__(self, net: Network) -> None:
        super().__init__()
        self.loss = ImageLoss(net)

    def forward(self, *batch: Tensor) -> Tensor:
        losses = [self.loss(*(array[i : i + 1] for array in batch)) for i in range(len(batch[0]))]
        return mx.nd.concat(*losses, dim=0)


def build(net: Network, recipe: Recipe, data: Data) -> Task:
    """Return the task. Its validation error is the percentage of faces that the detector misses."""
    sampler = SceneSampler(data.training, net)
    return Task(net, FasterRcnnObjective(net), sampler, detection_error(net, data))
