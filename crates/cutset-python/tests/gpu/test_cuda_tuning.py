import json

import numpy as np
import pytest

FLAWED = r"""
// out = in squared, and count += 1. Every FLAW from 2 on is one that a real candidate may have.
__global__ void flawed(const float *in, float *out, float *count, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float square = in[i] * in[i];
    count[i] += 1;
    if (FLAW == 1 && i == 0) printf("all is well\n");
#if FLAW == 2
    no C++ at all
#endif
    if (FLAW == 3 && i == n - 1) square += 1;
    if (FLAW == 4 && i >= n / 2) return;
    if (FLAW == 5 && i == 3) square = nanf("");
    if (FLAW == 6 && i == 5) const_cast<float *>(in)[i] = square + 1;
    if (FLAW == 7) *reinterpret_cast<volatile float *>(n & 16) = square;
    if (FLAW == 8 && i == 0) out[n] = square;
#if FLAW == 9
    __shared__ volatile float vast[1 << 24];
    vast[i] = square;
    square = vast[i];
#endif
    if (FLAW == 10 && i == 0) __trap();
    out[i] = square;
}"""
OUTCOMES = ["ok", "ok", "build_failed", *["wrong_output"] * 4, "launch_failed", "out_of_bounds", "infeasible"]


# The larger buffers are compared on the GPU.
@pytest.mark.parametrize("n", [4096, 1 << 20])
def test_each_flaw_gets_its_outcome_and_costs_one_trial(folder, n):
    model = f"""
    [kernels.flawed]
    source = "flawed.cu"
    global = [{n}]
    local = ["BLOCK"]
    parameters = {{ FLAW = "range(11)", BLOCK = [64, 100, 2048] }}
    baseline = {{ FLAW = 0, BLOCK = 64 }}
    args = [
      {{ name = "in", type = "f32", shape = [{n}], access = "read" }},
      {{ name = "out", type = "f32", shape = [{n}], access = "write" }},
      {{ name = "count", type = "f32", shape = [{n}], access = "read_write" }},
      {{ name = "n", type = "i32", value = {n} }},
    ]"""
    folder.write({"model.toml": model, "flawed.cu": FLAWED})
    outcomes = {trial["config"]["FLAW"]: trial["outcome"] for trial in folder.trials()}
    assert outcomes == dict(enumerate([*OUTCOMES, "launch_failed"]))


def test_registers_limit_a_block_and_are_metrics_beside_spills_and_occupancy(folder):
    source = """
    __global__ void hungry(const float *in, float *out) {
        float kept[160];
    #pragma unroll
        for (int i = 0; i < 160; i++) kept[i] = in[i * 1024 + threadIdx.x];
        __syncthreads();
        float sum = 0;
    #pragma unroll 1
        for (int round = 0; round < 4; round++)
    #pragma unroll
            for (int i = 0; i < 160; i++) sum += kept[i] = kept[i] * 0.5f + sum * 1e-3f;
        out[blockIdx.x * blockDim.x + threadIdx.x] = sum * 0;
    }"""
    model = """
    [kernels.hungry]
    source = "hungry.cu"
    global = [1024]
    local = ["BLOCK"]
    parameters = { BLOCK = [64, 1024] }
    args = [
      { name = "in", type = "f32", shape = [163840], access = "read" },
      { name = "out", type = "f32", shape = [1024], access = "write", expected_value = 0 },
    ]"""
    folder.write({"model.toml": model, "hungry.cu": source})
    small, large = sorted(folder.trials(), key=lambda trial: trial["config"]["BLOCK"])
    assert large["outcome"] == "infeasible" and "registers" in large["log"]
    assert small["metrics"]["registers"] >= 160 and small["metrics"]["spills"] == 0
    assert 0 < small["metrics"]["occupancy"] < 0.5

    folder.write({"model.toml": model.replace("global =", 'options = ["-maxrregcount=32"]\nglobal =')})
    for trial in folder.trials("--metrics time,spills,max:occupancy"):
        assert trial["metrics"]["registers"] == 32 and trial["metrics"]["spills"] > 0


def test_a_template_in_a_namespace_has_headers_halves_symbols_and_large_shared_memory(folder):
    source = """
    #include <cuda_fp16.h>
    #include <cstdint>
    #include "scale.cuh"
    __constant__ float weights[8];
    namespace demo {
    __constant__ int bias;
    template <typename T, int SLOTS> __global__ void weigh(const T *in, T *out) {
        extern __shared__ float slots[];
        const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x, last = SLOTS - 1 - threadIdx.x;
        slots[last] = float(in[i]) * weights[i % 8];
        __syncthreads();
        out[i] = T(scaled(slots[last]) + bias);
    }
    }"""
    model = """
    name = "model"
    [kernels.weigh]
    source = "weigh.cu"
    entry = "demo::weigh<half, FLOATS>"
    global = [256]
    local = [64]
    shared = "4 * FLOATS"
    parameters = { FLOATS = [64, 16000, 10000000] }
    args = [
      { name = "in", type = "f16", shape = [256], access = "read", generate = "i % 16" },
      { name = "weights", type = "f32", shape = [8], access = "read", generate = "i", symbol = "weights" },
      { name = "bias", type = "i32", shape = [1], access = "read", generate = 5, symbol = "demo::bias" },
      { name = "out", type = "f16", shape = [256], access = "write", expected_value = "i % 16 * (i % 8) * 2 + 5" },
    ]"""
    folder.write({"model.toml": model, "weigh.cu": source, "scale.cuh": "float scaled(float x) { return 2 * x; }"})
    found = {trial["metrics"]["local_memory"]: trial["outcome"] for trial in folder.trials()}
    assert found == {256: "ok", 64000: "ok"}

    folder.json("export model.toml --platform gpu.toml --header tuned.h --rehearsals 0")
    host = """#include <stdio.h>
    #include "tuned.h"
    int main(void) {
        const cutset_config *config = &model_configs[0];
        const cutset_cuda_step *step = model_cuda_steps_of(config);
        printf("%s %zu %s", model_extras_of(config)->language, step->shared_bytes, step->symbols[2]);
    }"""
    assert folder.compile_and_run(host) in ("cuda 256 demo::bias", "cuda 64000 demo::bias")


def test_images_are_textures_and_surfaces(folder):
    source = """
    __global__ void between(cudaTextureObject_t in, cudaSurfaceObject_t out) {
        const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        surf2Dwrite(255 * tex2D<float4>(in, x + 1.0f, y + 0.5f).y, out, 4 * x, y);
    }
    __global__ void volume(cudaTextureObject_t in, int *out) {
        out[threadIdx.x] = tex3D<int>(in, threadIdx.x % 4, threadIdx.x / 4 % 2, threadIdx.x / 8);
    }"""
    model = """
    [kernels.between]
    source = "images.cu"
    global = [32, 8]
    args = [
      { name = "in", image = "rgba", type = "unorm8", shape = [8, 32], access = "read", generate = "4 * x + y + lane" },
      { name = "how", sampler = { filter = "linear" } },
      { name = "out", image = "r", type = "f32", shape = [8, 32], access = "write", fill = 7,
        tolerance = { abs = 0.02 }, expected_value = "min(4 * x + 2, 124) + y + 1" },
    ]
    [kernels.volume]
    source = "images.cu"
    global = [24]
    local = [24]
    args = [
      { name = "cells", image = "r", type = "i32", shape = [3, 2, 4], access = "read", generate = "3 * i" },
      { name = "listed", type = "i32", shape = [24], access = "write", expected_value = "3 * i" },
    ]"""
    folder.write({"model.toml": model, "images.cu": source})
    listed = folder.output("volume.listed", np.int32, "--platform gpu.toml --frames 40")
    assert listed.tolist() == list(range(0, 72, 3)) * 40


def test_structs_are_passed_filled_and_held_against_the_source(folder):
    source = """
    struct Body { float4 at; int id; };
    __global__ void move(const Body *in, Body step, Body *out) {
        if (threadIdx.x < 4) out[threadIdx.x] = Body{step.at, in[threadIdx.x].id + step.id};
    }"""
    model = """
    types.Body.fields = [{ name = "at", type = "f32x4" }, { name = "id", type = "i32" }]
    [kernels.move]
    source = "move.cu"
    global = [8]
    args = [
      { name = "in", type = "Body", shape = [8], access = "read" },
      { name = "step", type = "Body", value = { at = [1, 2, 3, 4], id = 1000 } },
      { name = "out", type = "Body", shape = [8], access = "write", fill = 9 },
    ]"""
    folder.write({"model.toml": model, "move.cu": source})
    body = np.dtype({"names": ["at", "id"], "formats": ["4f4", "i4"], "itemsize": 32})
    out = folder.output("move.out", body, "--platform gpu.toml --frames 1")
    assert out["at"].tolist() == [[1, 2, 3, 4]] * 4 + [[9] * 4] * 4
    assert (out["id"][:4] >= 1000).all() and (out["id"][4:] == 9).all()

    folder.write({"move.cu": source.replace("int id", "float id")})
    assert "`id` of `Body` is a float in the source" in folder.run("tune model.toml --platform gpu.toml").stderr


def test_a_t1_file_runs_with_its_fills_and_its_reference(folder):
    source = """
    __constant__ float shift[3];
    extern "C" __global__ void offset(const float3 *in, float3 *out, float *unused) {
        extern __shared__ float3 staged[];
        const int i = blockIdx.x * BLOCK + threadIdx.x;
        staged[threadIdx.x] = in[i];
        out[i] = make_float3(staged[threadIdx.x].x + shift[0], in[i].y + shift[1], in[i].z + shift[2] + WRONG);
    }"""
    vector = {"MemoryType": "Vector", "Type": "float3", "Size": 512}
    t1 = {
        "ConfigurationSpace": {
            "TuningParameters": [{"Name": "BLOCK", "Values": "[32, 128]"}, {"Name": "WRONG", "Values": "[0, 1]"}]
        },
        "KernelSpecification": {
            "Language": "CUDA",
            "KernelName": "offset",
            "KernelFile": "offset.txt",
            "CompilerOptions": ["-std=c++11", "-O3"],
            "GlobalSize": {"X": "512 // BLOCK"},
            "LocalSize": {"X": "BLOCK"},
            "SharedMemory": 1536,
            "Arguments": [
                vector | {"Name": "in", "AccessType": "ReadOnly", "FillType": "Generator", "DataSource": "i"},
                vector | {"Name": "out", "AccessType": "WriteOnly", "FillType": "Constant", "FillValue": 0},
                vector | {"Name": "shift", "Type": "float", "Size": 3, "MemType": "Constant", "FillValue": 2},
            ],
            "ReferenceArguments": [{"TargetName": "out", "FillType": "Generator", "DataSource": "i + 2"}],
        },
    }
    folder.write({"t1.json": json.dumps(t1), "offset.txt": source})
    outcomes = sorted((trial["config"]["WRONG"], trial["outcome"]) for trial in folder.trials(model="t1.json"))
    assert outcomes == [(0, "ok")] * 2 + [(1, "wrong_output")] * 2


def test_a_draft_tunes(folder):
    source = """
    #include <math.h>
    __constant__ float taps[5];
    template <typename T, int STEPS> __global__ void smooth(const T *__restrict__ in, T *out, size_t n) {
        const auto i = blockIdx.x * blockDim.x + threadIdx.x;
        T sum = 0;
        for (int tap = 0; tap < 5 * STEPS; tap++) sum += in[i + tap] * taps[tap % 5];
        if (i < n) out[i] = sqrtf(fabsf(sum));
    }"""
    folder.write({"smooth.cu": source})
    assert folder.run("init smooth.cu").returncode == 0
    assert {trial["outcome"] for trial in folder.trials(model="smooth.toml")} == {"ok"}


def test_energy_is_measured_and_shards_share_a_space(folder):
    folder.copy_model("gemm")
    for trial in folder.trials("--set size=512 --budget 2 --metrics time,energy"):
        assert trial["metrics"]["energy"] > 0
    flags = "--set size=512 --budget 4 --strategy random"
    shards = [folder.trials(f"{flags} --store {own}.db --shard {own}/2") for own in (0, 1)]
    first, second = ({json.dumps(trial["config"]) for trial in trials} for trials in shards)
    assert first and second and not first & second
