import cupy
import numpy as np
import pytest
import torch

from cutset.kernel_tuner import run_kernel, tune_kernel

SOURCE = """
__constant__ float factor[1];
template <typename T> __global__ void scale(T *out, const T *in, int n) {
    extern __shared__ float staged[];
    const int i = blockIdx.x * block_size_x + threadIdx.x;
    #pragma unroll loop_unroll_factor_x
    for (int once = 0; once < 1; once++) staged[threadIdx.x] = i < n ? in[i] : 0;
    if (i < n) out[i] = staged[threadIdx.x] * factor[0];
}"""
N = 1000
VALUES = np.arange(N, dtype=np.float32)
MEMORIES = {"cmem_args": {"factor": np.float32(3)}, "smem_args": {"size": "4 * block_size_x"}, "quiet": True}
MAKERS = {"numpy": np.array, "cupy": cupy.asarray, "torch": lambda values: torch.tensor(values, device="cuda")}


@pytest.mark.parametrize("library", MAKERS)
def test_a_script_has_constant_and_shared_memory_and_its_librarys_arrays(library):
    make = MAKERS[library]
    arguments = [make(0 * VALUES), make(VALUES), np.int32(N)]
    parameters = {"block_size_x": [64, 256, 2048], "loop_unroll_factor_x": [0, 1]}
    results, env = tune_kernel(
        "scale<float>", SOURCE, N, arguments, parameters, answer=[make(3 * VALUES), None, None], **MEMORIES
    )
    assert len(results) == 4 and all(0 < result["time"] < 50 for result in results)
    assert int(env["compute_capability"]) >= 50

    outputs = run_kernel(
        "scale<float>", SOURCE, N, arguments, {"block_size_x": 64, "loop_unroll_factor_x": 1}, **MEMORIES
    )
    assert outputs[0].tolist() == (3 * VALUES).tolist()
    assert arguments[0].tolist() == ((0 if library == "numpy" else 3) * VALUES).tolist()


def test_a_wrong_answer_ends_a_script():
    arguments = [0 * VALUES, VALUES, np.int32(N)]
    parameters = {"block_size_x": [64], "loop_unroll_factor_x": [1]}
    with pytest.raises(RuntimeError, match="verification failed"):
        tune_kernel("scale<float>", SOURCE, N, arguments, parameters, answer=[VALUES, None, None], **MEMORIES)
