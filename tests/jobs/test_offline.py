"""A default run stays off the network, and imports nothing that it does not need."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.inputs.samples import pan, write_clip
from tests.jobs.runs import photo

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


def network_sockets(*arguments):
    """Run Python, and return its system calls that ask for a socket that is not a local one.

    Native libraries bypass Python's `socket` module, so the calls are watched from outside. Each
    is also made to fail, so that nothing is sent even if the test fails.
    """
    watch = ["strace", "-f", "-qq", "-o", "calls.txt", "--seccomp-bpf", "-e", "trace=socket"]
    watch += ["-e", "inject=socket:error=EACCES"]
    # The package sets this variable in the tests' own process, and must set it anew in the child.
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([*watch, sys.executable, *arguments], env=environment, check=True)
    return re.findall(r"socket\((?!AF_UNIX)\w+", Path("calls.txt").read_text())


@needs_strace
def test_a_socket_that_native_code_opens_on_another_thread_is_seen():
    program = (
        "import ctypes, socket, threading\n"
        "arguments = int(socket.AF_INET), int(socket.SOCK_STREAM), 0\n"
        "threading.Thread(target=ctypes.CDLL(None).socket, args=arguments).start()"
    )
    assert network_sockets("-c", program) == ["socket(AF_INET"]


@needs_strace
def test_a_default_run_opens_no_network_socket():
    inputs = photo("a.jpg"), write_clip(Path("a.mp4"), pan(3), sound="aac")
    assert network_sockets("-m", "mxfacelm", *inputs) == []
    assert len(list(Path("landmarks").glob("a.*"))) == 4


def test_a_photo_needs_no_slow_import():
    program = """
import sys
from mxfacelm import infer
slow = {"mxnet", "av", "h5py", "tqdm", "pillow_heif", "distributed", "scipy", "multiprocessing"}
print(infer.main(["a.jpg"]), sorted(slow & sys.modules.keys()))
"""
    photo("a.jpg")
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0 []\n"
