"""The one training loop."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from mxfacelm.errors import Error
from mxfacelm.nets.base import Network
from mxfacelm.nets.compat import autograd, gluon, mx
from mxfacelm.training import checkpoint
from mxfacelm.training.data import Arrays, Sampler, make_batch
from mxfacelm.training.optimizers import make_optimizer
from mxfacelm.training.recipes import Recipe

CHECKPOINT = "checkpoint.npz"
CHECKPOINT_SECONDS = 120


@dataclass
class Task:
    """What the loop needs to train one kind of network."""

    net: Network
    objective: gluon.Block
    """Takes a batch's arrays and gives one loss per example."""
    sampler: Sampler
    validate: Callable[[], float]
    """The error on the validation split; lower is better."""


def prefetched(make: Callable[[int], Arrays], steps: range, threads: int) -> Iterator[Arrays]:
    """Each step's batch, made ahead of time by `threads` threads."""
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Arrays]] = deque()
        for step in steps:
            ahead.append(pool.submit(make, step))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def backward(objective: gluon.Block, batch: Arrays, contexts: Sequence[mx.Context]) -> list[Any]:
    """Split the batch over the contexts and compute gradients. Returns each context's losses."""
    parts = zip(*(np.array_split(array, len(contexts)) for array in batch), strict=True)
    inputs = [
        [mx.nd.array(array, context, array.dtype) for array in part]
        for part, context in zip(parts, contexts, strict=True)
    ]
    with autograd.record():
        losses = [objective(*arrays) for arrays in inputs]
    autograd.backward(losses)
    return losses


def fit(
    task: Task, recipe: Recipe, folder: Path, contexts: Sequence[mx.Context], store: mx.kv.KVStore
) -> checkpoint.Curve:
    """Train `task.net`, going on from the checkpoint in `folder` if there is one.

    `store` sums the gradients: over the contexts and, if it is `dist_sync`, over machines.
    """
    if recipe.batch < store.num_workers * len(contexts):
        raise Error(f"a batch of {recipe.batch} is too small to split over all contexts")
    trainer = gluon.Trainer(
        task.net.collect_params(), make_optimizer(recipe), kvstore=store, update_on_kvstore=False
    )
    path, leader = folder / CHECKPOINT, store.rank == 0
    done, curve = checkpoint.load(path, task.net, trainer) if path.exists() else (0, [])
    # Gluon would share the first weights during the first step, where a slow worker can be sent
    # the sum of the gradients in their place.
    trainer._init_kvstore()
    trainer._init_params()
    mx.nd.waitall()
    per_epoch = math.ceil((recipe.epoch_size or len(task.sampler)) / recipe.batch)
    total = per_epoch * recipe.epochs

    def make(step: int) -> Arrays:
        positions = range(step * recipe.batch, (step + 1) * recipe.batch)
        return make_batch(task.sampler, positions[store.rank :: store.num_workers], recipe.seed)

    threads = 1 if contexts[0].device_type == "cpu" else 4 * len(contexts)
    batches = prefetched(make, range(done, total), threads)
    recent: list[float] = []
    began = saved = time.monotonic()
    with tqdm(batches, folder.name, total, initial=done, unit="step", disable=not leader) as bar:
        for step, batch in enumerate(bar, done + 1):
            trainer.set_learning_rate(recipe.rate((step - 1) / total))
            losses = backward(task.objective, batch, contexts)
            trainer.step(recipe.batch)
            recent.append(float(np.concatenate([loss.asnumpy() for loss in losses]).mean()))
            if not math.isfinite(recent[-1]):
                raise Error(f"the loss is {recent[-1]} at step {step}: lower the learning rate")
            now = time.monotonic()
            if leader and step % per_epoch == 0:
                curve.append((step, float(np.mean(recent)), task.validate(), now - began))
                bar.set_postfix(loss=curve[-1][1], validation=curve[-1][2])
                recent, began = [], time.monotonic()
            if leader and (step % per_epoch == 0 or now - saved > CHECKPOINT_SECONDS):
                checkpoint.save(path, task.net, trainer, step, curve)
                saved = now
    return curve
