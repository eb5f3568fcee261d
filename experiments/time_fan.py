"""Times FAN's network for `experiments.runtime`, in an interpreter that has `face-alignment`.

Arguments: device, threads, repeats, sizes. Prints, as JSON, each size's seconds for each pass.
"""

import json
import sys
import timeit
from functools import partial

import torch
from face_alignment.models import FAN


def main(device: str, threads: str, repeats: str, *sizes: str) -> None:
    torch.set_num_threads(int(threads))
    net = FAN(4).to(device).eval()

    @torch.inference_mode()
    def run(image: torch.Tensor) -> None:
        net(image.to(device))[-1].cpu()

    runs = {size: partial(run, torch.rand(1, 3, int(size), int(size))) for size in sizes}
    print(json.dumps({s: timeit.repeat(r, repeat=int(repeats), number=1) for s, r in runs.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
