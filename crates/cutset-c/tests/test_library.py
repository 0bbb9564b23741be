"""Builds C programs against the library as `make install-c` has installed it under CUTSET_C_PREFIX."""

import os
import pathlib
import subprocess

import pytest

import cutset

CRATE = pathlib.Path(__file__).parents[1]
MODEL = CRATE / "examples/model.toml"
LIB = pathlib.Path(os.environ["CUTSET_C_PREFIX"], "lib")


def output(*command, **variables):
    return subprocess.check_output(command, env=os.environ | variables, text=True)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    path = tmp_path_factory.mktemp("plan") / "plan.json"
    cutset.map(MODEL, store=None).plan.save(path)
    return path


def built_and_run(compiler, source, plan):
    flags = output("pkg-config", "--cflags", "--libs", "cutset", PKG_CONFIG_PATH=str(LIB / "pkgconfig")).split()
    program = plan.with_name("program")
    output(*compiler, "-Wall", "-Wextra", "-Werror", "-pedantic", CRATE / source, "-o", program, *flags)
    return output(program, MODEL, plan, LD_LIBRARY_PATH=str(LIB))


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-x", "c++", "-std=c++11"]])
def test_the_example_streams_its_frames_in_order(compiler, plan):
    printed = built_and_run(compiler, "examples/stream.c", plan)
    assert [float(line) for line in printed.split()] == [(frame / 2) ** 2 for frame in range(10)]


def test_each_mistake_is_a_code_with_a_message(plan):
    expected = [
        (2, "absent.json"),
        (2, "`model` is NULL"),
        (2, "`pipeline` is NULL"),
        (0, "1 squares f32 1 64 256"),
        (5, "no frame"),
        (2, "`packet` has 64 bytes, not 63"),
        (2, "has 1 inputs, not 0"),
        (0, ""),
        (1, "returned 7"),
    ]
    printed = built_and_run(["cc"], "tests/misuse.c", plan).split("\f")[:-1]
    for line, (status, cause) in zip(printed, expected, strict=True):
        assert line.startswith(f"{status} ") and cause in line


def test_it_has_neither_the_solver_nor_the_store():
    library = (LIB / "libcutset.so").read_bytes()
    assert b"cutset_push" in library
    assert [word for word in (b"HiGHS", b"sqlite3", b"libstdc++") if word in library] == []
