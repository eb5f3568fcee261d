import numpy as np
import pytest

from benchmarks import scenes
from mxfacelm import Error
from mxfacelm.geometry.pictures import crop
from mxfacelm.nets import get_model
from mxfacelm.nets.compat import mx
from mxfacelm.runtime import store
from mxfacelm.runtime.gluon_engine import gluon_graph, load_parameters
from mxfacelm.training.growing import grow

LITE = store.find("lite") / store.WEIGHTS


def built(name, **options):
    net = get_model(name, **options)
    net.initialize(mx.init.Xavier())
    points(net)
    return net


def points(net):
    face = crop(scenes.photo("astronaut"), np.array([224, 128, 120, 0]), net.size)
    return gluon_graph(net)(face[None])[0]


def test_a_wider_network_starts_with_the_points_of_the_one_it_grew_from():
    small, wide = built("lite"), built("lite", widths=(24, 48, 96, 128, 192))
    load_parameters(small, LITE, [mx.cpu()])
    grow(wide, LITE)
    assert points(wide) == pytest.approx(points(small), abs=1e-4)


def test_larger_crops_and_more_pairs_start_near_it():
    small, large = built("lite"), built("accurate")
    load_parameters(small, LITE, [mx.cpu()])
    grow(large, LITE)
    assert np.abs(points(large) - points(small))[..., :2].mean() < 0.1


@pytest.mark.parametrize(
    ("name", "options"), [("lite", {"widths": (16, 32, 32, 96, 128)}), ("hourglass", {})]
)
def test_what_does_not_fit_is_refused(name, options):
    with pytest.raises(Error, match="not a smaller network"):
        grow(built(name, **options), LITE)
