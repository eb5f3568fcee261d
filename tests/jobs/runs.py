"""Running the command, and reading what it leaves."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from mxfacelm import infer
from tests.inputs.samples import portrait

COMMAND = [sys.executable, "-m", "mxfacelm.infer"]


def run(*arguments):
    """In this process; the exit status."""
    return infer.main(list(map(str, arguments)))


def start(*arguments, **options):
    """As a process of its own, which leads its own group as under a shell."""
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, **options}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **options)


def photo(path, shift=0):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.roll(portrait(), shift, axis=1)).save(path)
    return path


def album(folder, count):
    """`count` photos of five kinds."""
    kinds = [photo(Path(folder, f"{i:04d}.jpg"), 3 * i) for i in range(5)]
    for i in range(5, count):
        shutil.copy(kinds[i % 5], Path(folder, f"{i:04d}.jpg"))
    return folder


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def contents(folder):
    """Every file under the folder, drafts too, but not the receipts: its name and its bytes."""
    paths = [p for p in Path(folder).rglob("*") if p.is_file() and ".mxfacelm" not in p.parts]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
