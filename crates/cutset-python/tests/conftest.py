"""The tests use the installed wheel, and run real kernels on PoCL."""

import os
import signal
import subprocess
import sys
import time

import pytest

import cutset

LINE = "__kernel void line(__global const float *x, __global float *y) { int i = get_global_id(0); y[i] = BODY; }"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def line(body="2 * x[i]", *, x=None, y=None, kernel=None, tables=None, **keywords):
    """A model of one kernel from `x` to `y`, each of 4 by 16 floats."""
    arguments = [
        {"name": "x", "type": "f32", "shape": [4, 16], "access": "read", **(x or {})},
        {"name": "y", "type": "f32", "shape": [4, 16], "access": "write", **(y or {})},
    ]
    own = {"source": "line.cl", "global": [64], "local": ["WG"], "parameters": {"WG": [8, 16]}, "args": arguments}
    model = {"kernels": {"line": own | (kernel or {})}, **(tables or {})}
    return cutset.Model.from_dict(model, sources={"line.cl": LINE.replace("BODY", body)}, **keywords)


def interrupted(script, is_under_way):
    """Sends Ctrl-C to a script once it is under way, and returns what it has printed."""
    handled = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{script}"
    child = subprocess.Popen([sys.executable, "-c", handled], stdout=subprocess.PIPE, text=True, process_group=0)
    try:
        while not is_under_way():
            assert child.poll() is None
            time.sleep(0.05)
        os.killpg(child.pid, signal.SIGINT)
        return child.communicate(timeout=60)[0]
    finally:
        child.kill()
