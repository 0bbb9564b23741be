import json

import numpy as np
import pytest
import torch

import cutset

SMALL_STEREO = "--set width=96 --set height=64 --set disparities=8 --budget 2 --stages one --frames 120"
SOURCES = {
    "steps.cu": """
    __constant__ int added[64];
    __global__ void add(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] + added[threadIdx.x]; }
    __global__ void stamp(const int *in, int *out, int frame) { out[threadIdx.x] = in[threadIdx.x] + 1000 * frame; }
    __global__ void total(const int *in, const int *before, int *sum) {
        sum[threadIdx.x] = in[threadIdx.x] + before[threadIdx.x];
    }
    __global__ void fragile(const int *in, int *out, int frame) {
        if (frame == 30) *(volatile int *)0 = 1;
        out[threadIdx.x] = in[threadIdx.x];
    }""",
    "twice.cl": "__kernel void twice(__global const int *in, __global int *out) { out[get_global_id(0)] = 2 * in[get_global_id(0)]; }",  # noqa: E501
    "negate.c": "void negate(const int *in, int *out) { for (int i = 0; i < 64; i++) out[i] = -in[i]; }",
}


def buffer(name, access, more=""):
    return f'{{ name = "{name}", type = "i32", shape = [64], access = "{access}" {more} }}'


def kernel(name, source, *more, written="out"):
    how = 'language = "c"' if source.endswith(".c") else "global = [64]\nlocal = [64]"
    before, after = [own for own in more if "shape" in own], [own for own in more if "shape" not in own]
    arguments = ", ".join([buffer("in", "read"), *before, buffer(written, "write"), *after])
    return f'[kernels.{name}]\nsource = "{source}"\n{how}\nargs = [{arguments}]\n'


def chain(*kernels):
    """Each task reads what the last has written, and the first reads `b0`."""
    tasks = (
        f'tasks.t{at} = {{ kernel = "{name}", bind = {{ in = "b{at}", out = "b{at + 1}" }} }}\n'
        for at, name in enumerate(kernels)
    )
    return "".join(tasks) + 'buffers.b0.generate = "i"\n'


FRAME = '{ name = "frame", type = "i32", value = "frame" }'
ADD = kernel("add", "steps.cu", buffer("added", "read", ', symbol = "added"'))
SIGNAL = np.arange(64) + np.arange(100)[:, None]


def test_gemm_ends_verified_through_cuda_by_default(folder):
    folder.copy_model("gemm")
    folder.write({"any.toml": "devices.gpu.type = 'gpu'"})
    assert folder.json("explore model.toml --platform any.toml --set size=512 --budget 6")["run"]["verified"]
    folder.json("export model.toml --platform any.toml --set size=512 --budget 6 --plan plan.json")
    plan = json.loads((folder.path / "plan.json").read_text())
    assert plan["devices"][0]["hardware"]["api"] == "cuda"
    assert folder.json("run model.toml --plan plan.json --frames 20")["verified"]


def test_stereo_gives_the_same_in_lanes_of_graphs_as_on_the_cpu(folder):
    folder.copy_model("stereo")
    folder.write({"lanes.toml": "devices.gpu = { type = 'gpu', api = 'cuda', lanes = 4 }"})
    # Generated frames come round again after a number that depends on the pipeline.
    first_frames = slice(5 * 96 * 64)
    on_the_cpu = folder.output("disparity", np.uint8, f"--platform cpu.toml {SMALL_STEREO}")[first_frames]
    for flags in ("--platform lanes.toml", "--platform gpu.toml --overlap"):
        assert (folder.output("disparity", np.uint8, f"{flags} {SMALL_STEREO}")[first_frames] == on_the_cpu).all()


def test_cuda_opencl_and_c_are_stages_of_one_pipeline(folder):
    kernels = ADD + kernel("twice", "twice.cl") + kernel("negate", "negate.c") + kernel("stamp", "steps.cu", FRAME)
    tasks = chain("add", "add", "twice", "negate", "stamp")
    platform = "devices.gpu = { type = 'gpu', lanes = 3 }\ndevices.cpu.type = 'cpu'"
    tasks = tasks.replace('in = "b0"', 'added = "added", in = "b0"').replace('in = "b1"', 'added = "added", in = "b1"')
    folder.write(SOURCES | {"model.toml": tasks + kernels, "both.toml": platform})
    inputs = f"{folder.input('b0', SIGNAL)} {folder.input('added', SIGNAL % 7)}"
    found = folder.output("b5", np.int32, f"--platform both.toml --stages many {inputs}").reshape(100, 64)
    assert (found == -2 * (SIGNAL + 2 * (SIGNAL % 7)) + 1000 * np.arange(100)[:, None]).all()


def test_a_state_is_carried_through_graphs(folder):
    model = """
    tasks.first = { kernel = "add", bind = { in = "x", added = "one", out = "y" } }
    tasks.second = { kernel = "total", bind = { in = "y", before = "before", sum = "sum" } }
    buffers.one = { constant = true, generate = 1 }
    buffers.before = { previous = "sum", generate = 0 }
    buffers.sum.output = true
    """
    folder.write(
        SOURCES | {"model.toml": model + ADD + kernel("total", "steps.cu", buffer("before", "read"), written="sum")}
    )
    found = folder.output("sum", np.int32, f"--platform gpu.toml {folder.input('x', SIGNAL)}").reshape(100, 64)
    assert (found == np.cumsum(SIGNAL + 1, axis=0)).all()


def test_a_fault_in_a_frame_ends_the_run_and_names_its_task(folder):
    folder.write(SOURCES | {"model.toml": chain("fragile") + kernel("fragile", "steps.cu", FRAME)})
    ran = folder.run("run model.toml --platform gpu.toml --rehearsals 0 --frames 50")
    assert ran.returncode not in (0, 101) and "`t0`" in ran.stderr and "ILLEGAL_ADDRESS" in ran.stderr


@pytest.mark.filterwarnings("ignore")
def test_a_pipeline_in_python_leaves_pytorchs_context_alone(folder):
    folder.write(SOURCES | {"model.toml": chain("stamp") + kernel("stamp", "steps.cu", FRAME)})
    folder.json("export model.toml --platform gpu.toml --rehearsals 0 --plan plan.json")
    held = torch.arange(4, device="cuda")
    with cutset.Pipeline(cutset.Model.load(folder.path / "model.toml"), folder.path / "plan.json") as pipeline:
        for frame, outputs in enumerate(pipeline.stream({"b0": own.astype(np.int32)} for own in SIGNAL[:10])):
            assert (outputs["b1"] == SIGNAL[frame] + 1000 * frame).all()
            held += 1
    assert held.tolist() == [10, 11, 12, 13]
