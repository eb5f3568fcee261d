"""Train a packed graph on a CUDA GPU for a given time. Needs PyTorch, and no MXNet."""

import argparse
import json
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from experiments.pretrain.graph import Tensor, evaluate
from mxfacelm.training.data import Arrays, Sampler, make_batch
from mxfacelm.training.muon import is_kernel, muon_step
from mxfacelm.training.recipes import RECIPES, Recipe
from mxfacelm.training.sample import Sample
from mxfacelm.training.samplers import FaceSampler, LiteSampler
from mxfacelm.training.windows import WindowSampler

BATCH = 512
POOL = 100 * BATCH


def read_samples(path: Path) -> list[Sample]:
    with np.load(path) as file:
        keys = enumerate(["images", "points", "boxes"])
        parts = [np.split(file[key], file["ends"][:-1, i]) for i, key in keys]
        rows = zip(file["names"].tolist(), *parts, strict=True)
        return [Sample(name, image.tobytes(), points, boxes) for name, image, points, boxes in rows]


def make_sampler(kind: str, size: int, samples: list[Sample], recipe: Recipe) -> Sampler:
    if kind == "detector":
        sampler: FaceSampler = WindowSampler(samples, recipe)
    else:
        sampler = {"points": LiteSampler, "maps": FaceSampler}[kind](samples, recipe, size)
    for sample in sampler.faces:  # decoded once, before the workers fork
        sampler.pictures[sample]
    return sampler


class Pool:
    """The latest examples, on the GPU. The processors make them more slowly than it can learn
    from them, so each is drawn several times before it is replaced.
    """

    def __init__(self, sampler: Sampler, workers: int) -> None:
        self.sampler, self.made = sampler, 0
        loader = torch.utils.data.DataLoader(self, None, num_workers=workers, prefetch_factor=4)
        self.batches = iter(loader)
        first = next(self.batches)
        self.arrays = [a.new_zeros((POOL, *a.shape[1:]), device="cuda") for a in first]
        for _ in range(8):
            self.take()

    def __len__(self) -> int:
        return 1 << 30

    def __getitem__(self, step: int) -> Arrays:
        return make_batch(self.sampler, range(step * BATCH, (step + 1) * BATCH), seed=7)

    def take(self) -> None:
        for array, fresh in zip(self.arrays, next(self.batches), strict=True):
            array[self.made % POOL :][:BATCH].copy_(fresh.pin_memory(), non_blocking=True)
        self.made += BATCH

    def refill(self, until: float) -> None:
        while time.time() < until:
            self.take()


def captured(step: Callable[[], Tensor]) -> tuple[Any, Tensor]:
    """The step as a CUDA graph, and the tensor in which it leaves its loss."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()
    return graph, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("packed", type=Path)
    parser.add_argument("result", type=Path)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--reuse", type=float, default=6, help="the most draws per example")
    args = parser.parse_args()
    end = time.time() + args.seconds
    cv2.setNumThreads(0)
    torch.backends.cudnn.benchmark = True

    recipe = RECIPES[args.recipe]
    header = json.loads((args.packed / f"{args.recipe}.json").read_text())
    samples = read_samples(args.packed / "samples.npz")
    pool = Pool(make_sampler(header["kind"], header["size"], samples, recipe), args.workers)
    values = {k: torch.tensor(v).cuda() for k, v in np.load(args.packed / f"{args.recipe}.npz").items()}
    learned = [values[name].requires_grad_() for name in header["learned"]]
    rate = torch.tensor(0.0, device="cuda")
    kernels = [(p, torch.zeros_like(p)) for p in learned if is_kernel(p.shape)]
    rest = [p for p in learned if not is_kernel(p.shape)]
    adam = torch.optim.Adam(rest, rate, fused=True, capturable=True)
    drawn = torch.arange(BATCH, device="cuda")

    def step() -> Tensor:
        for parameter in learned:
            parameter.grad = None
        inputs = {f"input{i}": array[drawn] for i, array in enumerate(pool.arrays)}
        with torch.device("cuda"):
            loss = evaluate(header["nodes"], values | inputs).mean()
        loss.backward()
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels:
                momentum.mul_(recipe.momentum).add_(kernel.grad)
                direction = (kernel.grad + recipe.momentum * momentum).bfloat16()
                kernel -= rate * (muon_step(direction) + recipe.weight_decay * kernel)
        return loss.detach()

    graph, loss = captured(step)
    refilling = threading.Thread(target=pool.refill, args=[end])
    refilling.start()
    done = torch.cuda.Event(blocking=True)  # waiting in `item` would keep a processor busy
    start, steps, losses = time.time(), 0, []
    while (progress := (time.time() - start) / (end - start)) < 1:
        if steps * BATCH > args.reuse * pool.made:
            time.sleep(0.005)
            continue
        rate.fill_(recipe.rate(progress))
        for _ in range(4):
            drawn.random_(min(pool.made, POOL))
            graph.replay()
        steps += 4
        done.record()
        done.synchronize()
        losses.append(loss.item())
        if steps % 1000 == 0:
            print(f"{progress:.0%}: loss {np.mean(losses[-500:]):.3f}", steps, pool.made, flush=True)
    refilling.join()
    print(f"{steps * BATCH} examples drawn from {pool.made}; loss {np.mean(losses[-100:]):.3f}")
    result = {header["paths"][name]: value.detach().cpu().numpy() for name, value in values.items()}
    np.savez_compressed(args.result, **result)


if __name__ == "__main__":
    main()
