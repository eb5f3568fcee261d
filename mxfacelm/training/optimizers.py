"""The recipes' optimizers."""

from typing import Any

from mxfacelm.nets.compat import mx
from mxfacelm.training.muon import is_kernel, muon_step
from mxfacelm.training.recipes import Recipe


class Muon(mx.optimizer.Adam):
    """Muon (Jordan et al., 2024) with decoupled decay for kernels, and Adam for the rest."""

    def __init__(self, wd: float, **options: Any) -> None:
        super().__init__(**options)
        self.decay = wd

    def update(self, index: int, weight: Any, grad: Any, state: Any) -> None:
        if not is_kernel(weight.shape):
            return super().update(index, weight, grad, state)
        momentum = state[0]
        momentum *= self.beta1
        momentum += grad
        step = mx.nd.array(muon_step((grad + self.beta1 * momentum).asnumpy()), weight.context)
        return mx.nd.sgd_update(weight, step, lr=self.learning_rate, wd=self.decay, out=weight)


def make_optimizer(recipe: Recipe) -> mx.optimizer.Optimizer:
    """The recipe's optimizer."""
    options = {"learning_rate": recipe.learning_rate, "wd": recipe.weight_decay}
    if recipe.optimizer == "sgd":
        return mx.optimizer.SGD(momentum=recipe.momentum, **options)
    adam = {"adam": mx.optimizer.Adam, "muon": Muon}[recipe.optimizer]
    return adam(beta1=recipe.momentum, **options)
