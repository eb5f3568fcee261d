"""Times FAN's network for `experiments.runtime`, in an interpreter that has `face-alignment`.

Its arguments are the device, the number of threads, the number of passes and the input sizes. It
prints a JSON object that holds, for each size, the seconds that each pass took.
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
