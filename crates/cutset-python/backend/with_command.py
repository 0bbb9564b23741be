"""Builds the wheel with maturin, which takes a module or a command, and gives it the command as a script."""

import json
import subprocess
from pathlib import Path
from typing import Any

import maturin

SCRIPTS = Path("crates/cutset-python/wheel-data/scripts")


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    subprocess.run(["strip", "-o", SCRIPTS / "cutset", build_the_command()], check=True)
    wheel: str = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    return wheel


def build_sdist(sdist_directory: str, config_settings: dict[str, Any] | None = None) -> str:
    raise NotImplementedError("cutset has no source distribution; install it from its repository, or from a wheel")


def build_the_command() -> str:
    build = ["cargo", "build", "--release", "--workspace", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(build, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    executables: list[str | None] = [json.loads(message).get("executable") for message in messages]
    return next(path for path in executables if path and Path(path).name == "cutset")
