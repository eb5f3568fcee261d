from dataclasses import replace

import numpy as np
import pytest

from mxfacelm import Error
from mxfacelm.evaluation.sample import Sample
from mxfacelm.nets.compat import gluon, mx
from mxfacelm.training.batches import batches
from mxfacelm.training.data import Samples, split
from mxfacelm.training.engines import Hardware
from mxfacelm.training.loop import CHECKPOINT, fit
from mxfacelm.training.losses import Objective
from mxfacelm.training.optimizers import muon_step
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.records import Records
from mxfacelm.training.task import Task
from mxfacelm.training.tasks.maps import FaceSampler

RECIPE = Recipe("toy", batch=6, epochs=3, epoch_size=12, learning_rate=0.01, weight_decay=0.01)


class Noise:
    def __len__(self):
        return 10

    def __call__(self, index, rng):
        return (rng.standard_normal((2, 3, 3), np.float32) + np.float32(index),)


class Squared(Objective):
    def hybrid_forward(self, F, x):
        return self.net(x).square().sum(axis=1)


class Shuffled(Objective):
    """Draws from MXNet's generator, as Faster R-CNN does when it samples regions."""

    def hybrid_forward(self, F, x):
        return (self.net(x) * F.stop_gradient(F.random.uniform(shape=(6, 1)))).square().sum(axis=1)


class TwoContexts(Hardware):
    def contexts(self):
        return [mx.cpu(0), mx.cpu(1)]


def trained(folder, recipe=RECIPE, hardware=None, loss=Squared, validate=lambda: 0.0):
    """Train a network without batch norm, whose statistics would depend on how a batch is split."""
    hardware = hardware or Hardware()
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(4, 3, in_channels=2), gluon.nn.Dense(1, in_units=4))
    net.initialize(ctx=hardware.contexts())
    rng, parameters = np.random.default_rng(0), net.collect_params().values()
    for parameter in parameters:
        parameter.set_data(mx.nd.array(rng.normal(size=parameter.shape)))
    fit(Task(net, loss(net), Noise(), validate), recipe, folder, hardware, hardware.store())
    return np.concatenate([p.list_data()[-1].asnumpy().ravel() for p in parameters])


def killed(folder, recipe=RECIPE, **options):
    """Leave a run with the checkpoint of its first epoch."""
    once = iter([0.0])
    with pytest.raises(StopIteration):
        trained(folder, recipe, validate=lambda: next(once), **options)
    assert np.load(folder / CHECKPOINT)["step"] == 2
    return folder


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "muon"])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, optimizer):
    rate = 1e-4 if optimizer == "sgd" else 0.01
    recipe = replace(RECIPE, optimizer=optimizer, learning_rate=rate)
    resumed = trained(killed(tmp_path / "killed", recipe), recipe)
    assert resumed == pytest.approx(trained(tmp_path / "whole", recipe))


def test_a_resumed_run_draws_the_same_numbers_inside_mxnet(tmp_path):
    folder = killed(tmp_path / "killed", loss=Shuffled)
    mx.random.seed(99)
    assert trained(folder, loss=Shuffled) == pytest.approx(trained(tmp_path / "one", loss=Shuffled))


@pytest.mark.parametrize(("first", "then"), [("mxnet", "torch"), ("torch", "mxnet")])
def test_a_run_begun_on_one_engine_resumes_on_the_other(tmp_path, first, then):
    folder = killed(tmp_path / "mixed", hardware=Hardware(engine=first))
    mixed = trained(folder, hardware=Hardware(engine=then))
    assert mixed == pytest.approx(trained(tmp_path / "whole"), abs=1e-5)


def test_two_contexts_give_the_update_of_one(tmp_path):
    two = trained(tmp_path / "two", hardware=TwoContexts())
    assert two == pytest.approx(trained(tmp_path / "one"), abs=1e-5)


def test_loader_processes_make_the_same_batches_as_a_thread(records):
    sampler = FaceSampler(Samples(Records(records / "faces")), RECIPE, 32)
    steps = [range(i, i + 2) for i in range(0, 10, 2)]
    np.testing.assert_equal(
        list(batches(sampler, steps, 1, 2)), list(batches(sampler, steps, 1, 0))
    )


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / CHECKPOINT).write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(Error, match="damaged checkpoint"):
        trained(tmp_path)


def test_a_group_stays_on_one_side_of_the_split():
    samples = Samples([Sample(f"{i}", b"", group=f"face{i // 5}") for i in range(500)])
    training, held_out = ({s.group for s in side} for side in split(samples, 0.2))
    assert not training & held_out and 10 < len(held_out) < 30


def test_muon_evens_out_singular_values():
    scales = np.arange(1, 9)[:, None, None, None]
    direction = np.random.default_rng(0).normal(size=(8, 4, 3, 3)) * scales
    values = np.linalg.svd(muon_step(direction[None]).reshape(8, -1), compute_uv=False)
    assert values.max() / values.min() < 2
