"""Kernel Tuner's `tune_kernel` and `run_kernel`, on cutset's workers. A script changes only its import."""

from . import file_utils, util
from ._interface import run_kernel, tune_kernel

__all__ = ["file_utils", "run_kernel", "tune_kernel", "util"]
