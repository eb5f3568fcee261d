"""The face detector of Hoang et al., section III: GluonCV's Faster R-CNN on ResNet-50."""

import math
import warnings
from typing import Any

from mxfacelm.nets.base import Network, Tensor, sequence
from mxfacelm.nets.compat import gluoncv_models

STRIDE = 16
ANCHOR_SIDES = (16, 32, 64, 128, 256, 512)
ANCHOR_RATIOS = (1.0, 1.5)
"""Height over width. The paper gives no anchors; these suit faces."""
MAX_LABELS = 300
"""The most faces of one image that are trained on."""


class FasterRcnn(Network):
    """Takes one image (1, 3, H, W). Gives `scores` (1, N, 1), negative in unused rows, and `boxes`
    (1, N, 4).

    Images are scaled to a short side of `size` and a long side of at most 5/3 of it: the paper's
    600×1000. The second stage sees `proposals` regions, or `regions` sampled ones in training.
    """

    kind = "faster-rcnn"
    outputs = ("scores", "boxes")
    has_onnx = False

    def __init__(self, size: int = 600, proposals: int = 300, regions: int = 128) -> None:
        super().__init__()
        self.size, self.long_side = size, size * 5 // 3
        fewest_anchors = (size // STRIDE) ** 2 * len(ANCHOR_SIDES) * len(ANCHOR_RATIOS)
        with gluoncv_models() as zoo:
            base = zoo.resnet50_v1b()
            stem = base.conv1, base.bn1, base.relu, base.maxpool
            self.rcnn = zoo.FasterRCNN(
                features=sequence(*stem, base.layer1, base.layer2, base.layer3),
                top_features=sequence(base.layer4),
                classes=["face"],
                strides=STRIDE,
                base_size=1,
                scales=ANCHOR_SIDES,
                ratios=ANCHOR_RATIOS,
                alloc_size=(math.ceil(self.long_side / STRIDE),) * 2,
                clip=math.log(self.long_side / STRIDE),
                rpn_min_size=8,
                # Few regions out of many proposals would seldom include a near miss to learn from.
                rpn_train_post_nms=min(2000, 16 * regions, fewest_anchors),
                rpn_test_post_nms=min(proposals, fewest_anchors),
                num_sample=regions,
                max_num_gt=MAX_LABELS,
            )
            # GluonCV would add this block at the first training step, too late for the checkpoints.
            generator = zoo.rcnn.faster_rcnn.rcnn_target.RCNNTargetGenerator
            self.rcnn._target_generator = generator(1, max_pos=regions // 4)
        # Inference does not use that block's constants, and Gluon would warn of it.
        warnings.filterwarnings("ignore", "Parameter normalizedperclassboxcenterencoder")

    def hybrid_forward(self, F: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        _, scores, boxes = self.rcnn(x)
        return scores, boxes
