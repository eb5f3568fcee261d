"""The `mxfacelm` command."""

import argparse
import importlib
import sys

from mxfacelm.common import command

COMMANDS = ["infer", "train", "evaluate", "export"]


def main() -> None:
    parser = argparse.ArgumentParser("mxfacelm", description="68 3-D facial landmarks.")
    parser.add_argument("command", choices=COMMANDS, help="add --help after it for its options")
    name = parser.parse_args(sys.argv[1:2]).command
    command.run(lambda: importlib.import_module(f"mxfacelm.{name}").main(sys.argv[2:]))


if __name__ == "__main__":
    main()
