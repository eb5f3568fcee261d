from dataclasses import replace

import numpy as np
import pytest

from mxfacelm import Error
from mxfacelm.nets.compat import gluon, mx
from mxfacelm.training import checkpoint
from mxfacelm.training.batches import make_batch
from mxfacelm.training.data import Samples
from mxfacelm.training.engines import Hardware
from mxfacelm.training.engines.pytorch import TorchEngine
from mxfacelm.training.optimizers import make_optimizer
from mxfacelm.training.recipes import RECIPES
from mxfacelm.training.run import make_task
from mxfacelm.training.steps import ResidentStepper, make_stepper
from mxfacelm.training.task import Data

SMALL = {"size": 32, "stacks": 2, "levels": 1, "channels": 64, "inner": 32}
CASES = {
    "paper": replace(RECIPES["paper"], options=SMALL | {"size": 64, "stacks": 1}),
    "narrow-binarized": replace(RECIPES["narrow-l2"], options=SMALL | {"block": "binarized"}),
    "lite": replace(RECIPES["lite"], options={"size": 64}, hard_negatives=None),
    "eyes": RECIPES["eyes"],
    "detector": RECIPES["detector"],
}


def one_step(recipe, samples, start):
    """Return the losses, the gradients, and every parameter after one step of Adam."""
    task = make_task(recipe, Data(Samples(samples), Samples([])), [mx.cpu()])
    batch, parameters = (
        make_batch(task.sampler, range(6), 0),
        task.net._collect_params_with_prefix(),
    )
    losses = start(task.objective, batch)(batch)
    learned = {name: p for name, p in parameters.items() if p.grad_req != "null"}
    gradients = {name: p.grad().asnumpy() for name, p in learned.items()}
    adam = gluon.Trainer(list(learned.values()), "adam", {"learning_rate": 1e-3, "epsilon": 1e-3})
    adam.step(len(losses), ignore_stale_grad=True)
    return losses, gradients, {name: p.data().asnumpy() for name, p in parameters.items()}


def flat(arrays):
    return np.concatenate(list(arrays.values()), axis=None)


@pytest.mark.parametrize("name", CASES)
def test_the_engines_agree_on_losses_gradients_statistics_and_a_step(name, portraits, rocket):
    ours, theirs = (
        one_step(CASES[name], [*portraits, rocket], Hardware(engine=engine).start)
        for engine in ("mxnet", "torch")
    )
    assert theirs[0] == pytest.approx(ours[0], rel=1e-3)
    # Rounding puts a few values on the other side of a ReLU, which changes their gradients.
    assert np.linalg.norm(flat(theirs[1]) - flat(ours[1])) < 0.05 * np.linalg.norm(flat(ours[1]))
    for parameter in (each for each in ours[2] if "running" in each):
        assert theirs[2][parameter] == pytest.approx(ours[2][parameter], rel=1e-3, abs=1e-4)
    assert np.abs(flat(theirs[2]) - flat(ours[2])).mean() < 2e-5  # The step itself is up to 1e-3.


def test_bfloat16_and_two_devices_stay_near_one_device_in_float(portraits, rocket):
    starts = [
        Hardware(engine="torch").start,
        Hardware(engine="torch", bfloat16=True).start,
        lambda objective, batch: TorchEngine(objective, len(batch), ["cpu", "cpu"], False),
    ]
    plain, half, two = (one_step(CASES["lite"], [*portraits, rocket], each) for each in starts)
    assert half[0] == pytest.approx(plain[0], rel=0.1) and (half[0] != plain[0]).any()
    assert two[0].mean() == pytest.approx(plain[0].mean(), rel=0.1)
    assert np.corrcoef(flat(half[1]), flat(plain[1]))[0, 1] > 0.8


@pytest.mark.parametrize("optimizer", ["adam", "muon", "sgd"])
def test_resident_steps_continue_gluons_and_leave_its_checkpoint(optimizer, portraits, tmp_path):
    recipe = replace(CASES["eyes"], optimizer=optimizer, batch=8)

    def checkpoint_after(resident):
        task = make_task(recipe, Data(Samples(portraits), Samples([])), [mx.cpu()])
        trainer = gluon.Trainer(task.objective.collect_params(), make_optimizer(recipe))
        stepper = make_stepper(task, trainer, recipe, Hardware(engine="torch"))
        for step in range(4):
            if resident and step == 2:
                stepper = ResidentStepper(task, trainer, recipe, "cpu", False)
            if step == 2:
                checkpoint.save(tmp_path / "before.npz", task, trainer, step, [])
            stepper.step(make_batch(task.sampler, range(8 * step, 8 * step + 8), 0), 1e-3)
        stepper.publish()
        checkpoint.save(tmp_path / "after.npz", task, trainer, 4, [])
        return dict(np.load(tmp_path / "after.npz"))

    ours, theirs = checkpoint_after(False), checkpoint_after(True)
    before = dict(np.load(tmp_path / "before.npz"))
    assert theirs.keys() == ours.keys()
    for name in (name for name in ours if "/" in name):
        change = np.linalg.norm(ours[name] - before[name])
        assert np.linalg.norm(theirs[name] - ours[name]) <= 0.03 * change + 1e-6, name


def test_what_an_engine_cannot_do_is_named(portraits):
    with pytest.raises(Error, match="only the torch engine"):
        Hardware(bfloat16=True)
    with pytest.raises(Error, match="GPU 63"):
        one_step(CASES["eyes"], portraits, Hardware([63], "torch").start)
