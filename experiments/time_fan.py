"""Times FAN's network for `experiments.runtime`, in an interpreter that has `face-alignment`.

Arguments: device, threads, repeats, sizes. Prints, as JSON, each size's seconds for each pass.
"""

import json
import sys
import timeit
from functools import partial
from importlib import import_module
from importlib.metadata import distribution

import torch


def main(device: str, threads: str, repeats: str, *sizes: str) -> None:
    torch.set_num_threads(int(threads))
    # The network alone needs only PyTorch; the package around it imports much more.
    sys.path.append(str(distribution("face-alignment").locate_file("face_alignment")))
    net = import_module("models").FAN(4).to(device).eval()

    @torch.inference_mode()
    def run(image: torch.Tensor) -> None:
        net(image.to(device))[-1].cpu()

    runs = {size: partial(run, torch.rand(1, 3, int(size), int(size))) for size in sizes}
    print(json.dumps({s: timeit.repeat(r, repeat=int(repeats), number=1) for s, r in runs.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
