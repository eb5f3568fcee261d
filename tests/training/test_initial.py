import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mxfacelm import Error
from mxfacelm.geometry.pictures import crop
from mxfacelm.geometry.roi import Roi
from mxfacelm.nets import get_model
from mxfacelm.nets.compat import mx
from mxfacelm.nets.growing import grown
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import gluon_graph, load_parameters
from mxfacelm.training.calibration import bundled_photos
from mxfacelm.training.initial import start_from

LITE = store.find("lite") / store.WEIGHTS


def built(name, **options):
    net = get_model(name, **options)
    net.initialize(mx.init.Xavier())
    points(net)
    return net


def points(net):
    face = crop(bundled_photos()[0].decode(), Roi(224, 128, 120), net.size)
    return gluon_graph(net)(face[None])[0]


def test_a_wider_network_starts_with_the_points_of_the_one_it_grew_from():
    small, wide = built("lite"), built("lite", widths=(24, 48, 96, 128, 192))
    load_parameters(small, LITE, [mx.cpu()])
    start_from(wide, LITE, grow=True)
    assert points(wide) == pytest.approx(points(small), abs=1e-4)


def test_larger_crops_and_more_pairs_start_near_it():
    small, large = built("lite"), built("accurate")
    load_parameters(small, LITE, [mx.cpu()])
    start_from(large, LITE, grow=True)
    assert np.abs(points(large) - points(small))[..., :2].mean() < 0.1


@pytest.mark.parametrize(
    ("name", "options"), [("lite", {"widths": (16, 32, 32, 96, 128)}), ("hourglass", {})]
)
def test_what_does_not_fit_is_refused(name, options):
    with pytest.raises(Error, match="not a smaller network"):
        start_from(built(name, **options), LITE, grow=True)


def test_without_growing_another_network_is_refused():
    with pytest.raises(Error, match="another network"):
        start_from(built("accurate"), LITE)


def hourglass(**options):
    return built("hourglass", **{"size": 32, "channels": 8, "inner": 4, "levels": 1} | options)


def saved(net, folder):
    net.save_parameters(str(folder / "small.params"))
    return folder / "small.params"


def test_fewer_hourglasses_are_refused_without_growing(tmp_path):
    with pytest.raises(Error, match="another network"):
        start_from(hourglass(stacks=4), saved(hourglass(stacks=2), tmp_path))


def test_wider_and_more_hourglasses_start_with_the_maps_of_those_they_grew_from(tmp_path):
    small = hourglass(backbone="thin-resnet50")
    large = hourglass(backbone="resnet50", stacks=4, channels=16, inner=12)
    start_from(large, saved(small, tmp_path), grow=True)
    maps = points(small)
    assert points(large) == pytest.approx(maps, abs=1e-4 * float(maps.std()))


@given(st.permutations(range(4)))
@settings(derandomize=True, deadline=None)
def test_every_grown_stage_reads_the_last_one_from_behind_the_wider_backbone(order):
    def kernels(c3, features):
        channels = [c3] + 3 * [c3 + features]
        return {f"stages.{n}.enter.1.0.weight": np.ones((1, channels[n], 1, 1)) for n in order}

    arranged = grown(kernels(c3=2, features=1), kernels(c3=4, features=2))
    rows = [arranged[name].ravel().tolist() for name in sorted(arranged)]
    assert rows == [[1, 1, 0, 0]] + 3 * [[1, 1, 0, 0, 1, 0]]


def test_hourglasses_keep_their_weights_when_they_get_more_levels_and_a_resnet(tmp_path):
    small, large = hourglass(), hourglass(backbone="thin-resnet50", levels=2)
    start_from(large, saved(small, tmp_path), grow=True)
    old, new = (net.stages[1].hourglass for net in (small, large))
    for before, after in (old.down, new.down), (old.below.main[2], new.below.below.main[2]):
        kernels = (block.merge[1][0].weight.data().asnumpy() for block in (before, after))
        assert np.array_equal(*kernels)
