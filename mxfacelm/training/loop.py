"""The one training loop."""

import math
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mxfacelm.errors import Error
from mxfacelm.nets.compat import gluon, mx
from mxfacelm.training import checkpoint
from mxfacelm.training.batches import batches
from mxfacelm.training.engines import Hardware
from mxfacelm.training.optimizers import make_optimizer
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.steps import make_stepper
from mxfacelm.training.task import Task

CHECKPOINT = "checkpoint.npz"
CHECKPOINT_SECONDS = 120


def share_first_weights(trainer: gluon.Trainer, store: mx.kv.KVStore) -> None:
    """Give every context and machine the first machine's weights.

    Gluon would share them during the first step, where a slow worker can be sent the sum of the
    gradients in their place. It would also lose each kernel that a forward pass on the CPU has put
    into oneDNN's memory layout, which a copy through NumPy undoes.
    """
    trainer._init_kvstore()
    trainer._params_to_init = []
    keys, copies = list(range(len(trainer._params))), [p.list_data() for p in trainer._params]
    store.init(keys, [mx.nd.array(each[0].asnumpy(), each[0].context) for each in copies])
    store.pull(keys, copies)
    mx.nd.waitall()
    store._barrier()


def fit(
    task: Task, recipe: Recipe, folder: Path, hardware: Hardware, store: mx.kv.KVStore
) -> checkpoint.Curve:
    """Train `task.net`, continuing from the checkpoint in `folder` if there is one.

    The `store` sums the gradients over the contexts and, if it is `dist_sync`, over the machines.
    """
    if recipe.batch < store.num_workers * max(len(hardware.gpus), 1):
        raise Error(f"a batch of {recipe.batch} is too small to split over all the devices")
    parameters = task.objective.collect_params()
    trainer = gluon.Trainer(
        parameters, make_optimizer(recipe), kvstore=store, update_on_kvstore=False
    )
    path, leader = folder / CHECKPOINT, store.rank == 0
    done, curve = checkpoint.load(path, task, trainer) if path.exists() else (0, [])
    share_first_weights(trainer, store)
    stepper = make_stepper(task, trainer, recipe, hardware)
    per_epoch = math.ceil((recipe.epoch_size or len(task.sampler)) / recipe.batch)
    total = per_epoch * recipe.epochs
    size = recipe.batch
    shares = (
        range(i * size + store.rank, (i + 1) * size, store.num_workers) for i in range(done, total)
    )
    stream = batches(task.sampler, shares, recipe.seed, hardware.loaders())

    recent: list[float] = []
    began = saved = time.monotonic()
    bar = tqdm(stream, folder.name, total, initial=done, unit="step", disable=not leader)
    with closing(stream), bar:
        for step, batch in enumerate(bar, done + 1):
            # Faster R-CNN samples regions with MXNet's generator. A seed for each step makes a
            # resumed run draw what an unbroken one would.
            mx.random.seed(hash((recipe.seed, step, store.rank)) % 2**31)
            recent.append(stepper.step(batch, recipe.rate((step - 1) / total)))
            if not math.isfinite(recent[-1]):
                raise Error(f"the loss is {recent[-1]} at step {step}: lower the learning rate")
            now = time.monotonic()
            if not leader or (step % per_epoch and now - saved < CHECKPOINT_SECONDS):
                continue
            stepper.publish()
            if step % per_epoch == 0:
                curve.append((step, float(np.mean(recent)), task.validate(), now - began))
                bar.set_postfix(loss=curve[-1][1], validation=curve[-1][2])
                recent, began = [], time.monotonic()
            checkpoint.save(path, task, trainer, step, curve)
            saved = time.monotonic()
    return curve
