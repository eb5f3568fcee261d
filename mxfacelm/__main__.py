"""The `mxfacelm` command."""

import argparse
import importlib
import sys

from mxfacelm import __version__
from mxfacelm.common import command

COMMANDS = ("infer", "train", "evaluate", "export")


def main() -> None:
    """Run the command that the first argument names, or `infer` if it names none."""
    parser = argparse.ArgumentParser(
        "mxfacelm",
        usage="%(prog)s [COMMAND] ...",
        description="68 facial landmarks, in 3-D and 2-D, in photos and video.",
        epilog="Without a command it runs infer, as in `mxfacelm photo.jpg`. "
        "`mxfacelm infer --help` lists the options for that.",
    )
    parser.add_argument("--version", action="version", version=f"mxfacelm {__version__}")
    parser.add_argument("command", choices=COMMANDS, help="add --help after it for its options")
    arguments = sys.argv[1:]
    if arguments and arguments[0] not in (*COMMANDS, "-h", "--help", "--version"):
        arguments.insert(0, "infer")
    name = parser.parse_args(arguments[:1]).command
    command.run(lambda: importlib.import_module(f"mxfacelm.{name}").main(arguments[1:]))


if __name__ == "__main__":
    main()
