"""Tests that need an NVIDIA GPU. `make test-gpu` runs them, and they fail without one. None has an endless kernel."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

MODELS = Path(__file__).parents[4] / "models"


class Folder:
    def __init__(self, path):
        self.path = path
        self.write({"gpu.toml": "devices.gpu = { type = 'gpu', api = 'cuda' }", "cpu.toml": "devices.cpu.type = 'cpu'"})

    def write(self, files):
        for name, text in files.items():
            (self.path / name).write_text(text)

    def copy_model(self, name):
        shutil.copytree(MODELS / name, self.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))

    def run(self, line):
        return subprocess.run(["cutset", *line.split()], cwd=self.path, capture_output=True, text=True)

    def json(self, line):
        ran = self.run(f"{line} --json")
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    def trials(self, flags="", model="model.toml"):
        return self.json(f"tune {model} --platform gpu.toml --jobs 4 {flags}")["results"][0]["trials"]

    def compile_and_run(self, source):
        self.write({"host.c": source})
        subprocess.run(["cc", "-Wall", "-Werror", "host.c", "-o", "host"], cwd=self.path, check=True)
        return subprocess.run([self.path / "host"], capture_output=True, text=True, check=True).stdout

    def input(self, buffer, frames):
        """The flag that gives a buffer these frames."""
        np.save(self.path / f"{buffer}.npy", frames.astype(np.int32))
        return f"--input {buffer}={buffer}.npy"

    def output(self, buffer, dtype, flags):
        assert self.json(f"run model.toml --rehearsals 0 --jobs 4 --output {buffer}=out.raw {flags}")["verified"]
        return np.fromfile(self.path / "out.raw", dtype)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
