"""What all commands share: parsing a list of GPUs, reporting a fault, and the exit status."""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

from mxfacelm.errors import Error


def gpu_list(text: str) -> list[int]:
    """Parse GPU indices that are separated by commas, such as `0,1`."""
    return [int(index) for index in text.split(",") if index]


def describe(error: BaseException) -> str:
    """One line that names the cause of an `Error`, an `OSError` or a missing extra."""
    if isinstance(error, ModuleNotFoundError):
        from mxfacelm.common.extras import explain_missing  # slow to import

        return explain_missing(str(error.name)) or str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())


def run(main: Callable[[], int | None]) -> NoReturn:
    """Run a command, then exit with its status.

    A fault is reported in one line and gives status 1. An interruption by Ctrl-C gives 130.
    """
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
