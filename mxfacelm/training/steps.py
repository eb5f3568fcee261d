"""The two ways in which the loop takes a step: through Gluon's trainer, or wholly on one GPU."""

from typing import Protocol

import numpy as np

from mxfacelm.nets.compat import gluon, mx
from mxfacelm.training.checkpoint import moments, set_moments
from mxfacelm.training.data import Arrays
from mxfacelm.training.engines import Engine, Hardware
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.task import Task


class Stepper(Protocol):
    """Changes a network's weights, one batch at a time."""

    def step(self, batch: Arrays, rate: float) -> float:
        """Take one step at this learning rate, and return the batch's mean loss."""

    def publish(self) -> None:
        """Bring Gluon's parameters and trainer up to date, for validation or a checkpoint."""


class GluonStepper:
    """An engine computes the gradients, and Gluon's trainer applies them."""

    def __init__(self, engine: Engine, trainer: gluon.Trainer, recipe: Recipe) -> None:
        self.engine, self.trainer, self.batch = engine, trainer, recipe.batch

    def step(self, batch: Arrays, rate: float) -> float:
        self.trainer.set_learning_rate(rate)
        loss = float(self.engine(batch).mean())
        self.trainer.step(self.batch, ignore_stale_grad=True)
        return loss

    def publish(self) -> None:
        """Gluon's own copies are the only ones."""


class ResidentStepper:
    """The weights and the optimizer's state move to PyTorch's device, and are copied back later."""

    def __init__(
        self, task: Task, trainer: gluon.Trainer, recipe: Recipe, device: str, bfloat16: bool
    ) -> None:
        from mxfacelm.training.engines.pytorch import Graph, traced
        from mxfacelm.training.engines.resident import ResidentSteps

        self.trainer, self.parameters = trainer, dict(task.objective.collect_params().items())
        inputs = len(task.sampler(0, np.random.default_rng(0)))
        graph = Graph(traced(task.objective, inputs, [device]), bfloat16)
        arrays = {name: p.data().asnumpy() for name, p in self.parameters.items()}
        learned = {name: p.lr_mult for name, p in self.parameters.items() if p.grad_req != "null"}
        done = trainer.optimizer.num_update
        self.steps = ResidentSteps(graph, arrays, learned, recipe, device, done)
        for name, (_, *places) in self.steps.state().items():
            for place, moment in zip(places, moments(trainer, self.parameters[name]), strict=False):
                place.copy_(place.new_tensor(moment))

    def step(self, batch: Arrays, rate: float) -> float:
        return float(self.steps(batch, rate))

    def publish(self) -> None:
        for name, tensors in self.steps.state().items():
            value, *state = (tensor.cpu().numpy() for tensor in tensors)
            self.parameters[name].set_data(mx.nd.array(value))
            if state:
                set_moments(self.trainer, self.parameters[name], state)


def make_stepper(task: Task, trainer: gluon.Trainer, recipe: Recipe, hardware: Hardware) -> Stepper:
    """Return the stepper for this hardware. The trainer must hold any state to resume from."""
    if hardware.engine == "torch" and len(hardware.gpus) == 1 and hardware.kvstore == "device":
        return ResidentStepper(task, trainer, recipe, f"cuda:{hardware.gpus[0]}", hardware.bfloat16)
    engine = hardware.start(task.objective, task.sampler(0, np.random.default_rng(0)))
    return GluonStepper(engine, trainer, recipe)
