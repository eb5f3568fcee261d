"""Whole training steps on one GPU, for the torch engine.

MXNet can't reach such a GPU, so its optimizer would need every gradient copied to the CPU and every
weight copied back. Here the weights and the optimizer's state stay on the GPU, and are updated by
MXNet's rules. A step is recorded once as a CUDA graph, so that Python launches one call for it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mxfacelm.training.data import Arrays
from mxfacelm.training.engines.pytorch import Graph
from mxfacelm.training.optimizers import mixes_channels, muon_step
from mxfacelm.training.recipe import Recipe

BETA2, EPSILON = 0.999, 1e-8
"""The defaults of MXNet's Adam."""
PLAIN_STEPS = 3
"""The steps before the recording, during which cuDNN chooses its algorithms."""


@dataclass(frozen=True)
class Stack:
    """Parameters of one shape, which are updated together as one tensor."""

    names: list[str]
    weights: Tensor
    moments: tuple[Tensor, Tensor]
    rate_factor: float


class ResidentSteps:
    """Runs a graph's training steps on one device.

    `arrays` are all its parameters by name. `learned` gives, for those that the optimizer changes,
    the factor on the learning rate. `done` is the number of steps that were taken before.
    """

    def __init__(
        self, graph: Graph, arrays: Mapping[str, np.ndarray], learned: Mapping[str, float],
        recipe: Recipe, device: str, done: int = 0,
    ) -> None:  # fmt: skip
        self.graph, self.recipe, self.device = graph, recipe, torch.device(device)
        tensor = partial(torch.tensor, device=device)
        self.fixed = {name: tensor(array) for name, array in arrays.items() if name not in learned}
        alike = defaultdict(list)
        for name, factor in learned.items():
            alike[arrays[name].shape, factor].append(name)
        self.stacks = []
        for (_, factor), names in alike.items():
            weights = tensor(np.stack([arrays[name] for name in names]), requires_grad=True)
            moments = torch.zeros_like(weights), torch.zeros_like(weights)
            self.stacks.append(Stack(names, weights, moments, factor))
        self.rate, self.count, self.loss = tensor(0.0), tensor(float(done)), tensor(0.0)
        self.inputs: list[Tensor] = []
        self.recording: torch.cuda.CUDAGraph | None = None
        self.plain_steps = 0

    def __call__(self, batch: Arrays, rate: float) -> Tensor:
        """Start a step at this learning rate, and return its mean loss. Batches are all alike."""
        self.inputs = self.inputs or [torch.tensor(array, device=self.device) for array in batch]
        for place, array in zip(self.inputs, batch, strict=True):
            place.copy_(torch.from_numpy(array), non_blocking=True)
        self.rate.fill_(rate)
        if self.device.type != "cuda":
            self.step()
            return self.loss
        with torch.cuda.device(self.device), torch.backends.cudnn.flags(True, benchmark=True):
            if self.plain_steps < PLAIN_STEPS:
                self.plain_steps += 1
                self.step()
                return self.loss
            if self.recording is None:
                self.recording = torch.cuda.CUDAGraph()
                own = torch.cuda.Stream()
                with torch.cuda.graph(self.recording, None, own, "thread_local"):
                    self.step()
            self.recording.replay()
        return self.loss

    def step(self) -> None:
        """Compute the loss on `inputs` and its gradients, and update the weights."""
        variables = self.fixed | self.graph.named(self.inputs)
        for stack in self.stacks:
            variables |= dict(zip(stack.names, stack.weights.unbind(), strict=True))
        with self.device:
            losses = self.graph(variables)
        weights = [stack.weights for stack in self.stacks]
        gradients = torch.autograd.grad(losses.sum(), weights, materialize_grads=True)
        with torch.no_grad():
            self.loss.copy_(losses.mean())
            self.count += 1
            correction = (1 - BETA2**self.count).sqrt() / (1 - self.recipe.momentum**self.count)
            for stack, gradient in zip(self.stacks, gradients, strict=True):
                self.update(stack, gradient, correction)

    def update(self, stack: Stack, summed: Tensor, correction: Tensor) -> None:
        """Do as `make_optimizer`'s optimizer does, given the gradient of the batch's total loss."""
        recipe, weights, (first, second) = self.recipe, stack.weights, stack.moments
        rate, beta, decay = self.rate * stack.rate_factor, recipe.momentum, recipe.weight_decay
        if recipe.optimizer == "muon" and mixes_channels(weights.shape[1:]):
            first.mul_(beta).add_(summed)
            eye = partial(torch.eye, device=self.device)
            weights -= rate * muon_step(summed.add(first, alpha=beta), eye).add(
                weights, alpha=decay
            )
            return
        gradient = summed / recipe.batch
        if recipe.optimizer != "muon":
            gradient.add_(weights, alpha=decay)
        if recipe.optimizer == "sgd":
            weights += first.mul_(beta).sub_(rate * gradient)
        else:
            first.lerp_(gradient, 1 - beta)
            second.lerp_(gradient.square(), 1 - BETA2)
            weights -= rate * correction * first / (second.sqrt() + EPSILON)

    def state(self) -> dict[str, Sequence[Tensor]]:
        """Return each parameter's value and then its moments, as views of the live tensors."""
        state: dict[str, Sequence[Tensor]] = {name: [value] for name, value in self.fixed.items()}
        for stack in self.stacks:
            rows = zip(stack.weights.detach(), *stack.moments, strict=True)
            state |= dict(zip(stack.names, rows, strict=True))
        return state
