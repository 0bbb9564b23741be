"""The matrix products that gemm.py tunes: our own, and CLBlast's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from common import ROOT

# Each part of its source, in their order, is the string in its tuner that has these words.
CLBLAST_PARTS = [b"#define PRECISION", b"#define MWG", b"void Xgemm("]
CLBLAST_MODEL = """
constants.size = 2048
[kernels.Xgemm]
source = "xgemm.cl"
global = ["size * MDIMC // MWG", "size * NDIMC // NWG"]
local = ["MDIMC", "NDIMC"]
local_memory = "4 * KWG * (SA * MWG + SB * NWG)"
tolerance = { rel = 1e-4 }
constraints = [
  "MWG % (MDIMC * VWM) == 0 and MWG % (MDIMA * VWM) == 0",
  "NWG % (NDIMC * VWN) == 0 and NWG % (NDIMB * VWN) == 0",
  "KWG % (MDIMC * NDIMC // MDIMA) == 0 and KWG % (MDIMC * NDIMC // NDIMB) == 0",
  "MDIMC * NDIMC <= 256",
]
args = [
  { name = "kSizeM", type = "i32", value = "size" },
  { name = "kSizeN", type = "i32", value = "size" },
  { name = "kSizeK", type = "i32", value = "size" },
  { name = "arg_alpha", type = "f32", value = 1 },
  { name = "arg_beta", type = "f32", value = 0 },
  { name = "agm", type = "f32", shape = ["size", "size"], access = "read" },
  { name = "bgm", type = "f32", shape = ["size", "size"], access = "read" },
  { name = "cgm", type = "f32", shape = ["size", "size"], access = "write" },
  { name = "b_offset", type = "i32", value = 0 },
  { name = "c_offset", type = "i32", value = 0 },
]
[kernels.Xgemm.parameters]
MWG = [16, 32, 64, 128]
NWG = [16, 32, 64, 128]
KWG = [16, 32]
MDIMC = [8, 16, 32]
NDIMC = [8, 16, 32]
MDIMA = [8, 16, 32]
NDIMB = [8, 16, 32]
KWI = [2]
VWM = [1, 2, 4, 8]
VWN = [1, 2, 4, 8]
STRM = [0, 1]
STRN = [0, 1]
SA = [0, 1]
SB = [0, 1]
"""


@dataclass
class Gemm:
    """It is plain data, since it goes to the script's process as JSON."""

    model: str
    source: str
    entry: str
    size: int
    block: list[str]
    # For each dimension, the parameters whose product is the part of the matrix that one block has.
    tile: list[list[str]]

    @staticmethod
    def own(is_cuda: bool, size: int) -> "Gemm":
        folder = ROOT / "models/gemm"
        source = (folder / ("gemm.cu" if is_cuda else "gemm.cl")).read_text()
        tile = [["WG_N", "REG_N"], ["WG_M", "REG_M"]]
        return Gemm(str(folder / "model.toml"), source, "gemm", size, ["WG_N", "WG_M"], tile)

    @staticmethod
    def of_clblast(tuner: Path, size: int, scratch: Path) -> "Gemm":
        strings = tuner.read_bytes().split(b"\0")
        source = "".join(next(own for own in strings if words in own).decode() for words in CLBLAST_PARTS)
        (scratch / "xgemm.cl").write_text(source)
        (scratch / "xgemm.toml").write_text(CLBLAST_MODEL)
        return Gemm(str(scratch / "xgemm.toml"), source, "Xgemm", size, ["MDIMC", "NDIMC"], [["MWG"], ["NWG"]])

    def arguments(self) -> list[Any]:
        random = np.random.default_rng(0)
        a, b = (random.uniform(-1, 1, (self.size, self.size)).astype(np.float32) for _ in range(2))
        sizes = [np.int32(self.size)] * 3
        if self.entry == "gemm":
            return [*sizes, a, b, np.zeros_like(a)]
        return [*sizes, np.float32(1), np.float32(0), a, b, np.zeros_like(a), np.int32(0), np.int32(0)]

    def answer(self, arguments: list[Any]) -> list[Any]:
        a, b, c = (own for own in arguments if isinstance(own, np.ndarray))
        product = a.T @ b if self.entry == "gemm" else b.T @ a
        return [product if own is c else None for own in arguments]

    def grid(self, config: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(self.size // math.prod(config[name] for name in names) for names in self.tile)

    def threads(self, config: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(config[name] for name in self.block)
