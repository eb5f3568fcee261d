"""What all commands share: a list of GPUs, and how they end."""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

from mxfacelm.errors import Error

TRAINING_MODULES = {
    "mxnet",
    "gluoncv",
    "onnx",
    "matplotlib",
    "safetensors",
    "tabulate",
    "torchfile",
}


def gpu_list(text: str) -> list[int]:
    """`0,1` as a list."""
    return [int(index) for index in text.split(",") if index]


def describe(error: BaseException) -> str:
    """One line that names the cause of an `Error`, an `OSError` or a missing extra."""
    if isinstance(error, ModuleNotFoundError):
        extra = "cpu" if str(error.name).split(".")[0] in TRAINING_MODULES else "cluster"
        return f"this needs {error.name}: run `pip install '.[{extra}]'` in the mxfacelm folder"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())


def run(main: Callable[[], int | None]) -> NoReturn:
    """Run a command and exit: 0 done, 1 failed (with one line on why), 130 interrupted."""
    try:
        status = main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except (Error, OSError, ModuleNotFoundError) as error:
        print(f"mxfacelm: {describe(error)}", file=sys.stderr)
        status = 1
        try:
            sys.stdout.flush()
        except OSError:  # a closed pipe or a full disk: Python would report it again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
