import inspect
import json
import pathlib

import kernel_tuner
import kernel_tuner.file_utils
import numpy as np
import pytest
from conftest import interrupted

import cutset
from cutset.kernel_tuner import _devices, file_utils, run_kernel, tune_kernel, util

SOURCE = """__kernel void add(__global float *y, __global const float *x, int n) {
    for (int t = 0; t < tile; t++) {
        int i = (get_group_id(0) * tile + t) * block_size_x + get_local_id(0);
        if (i < n) y[i] += x[i];
    }
}"""
X = np.random.default_rng(1).random(1000, np.float32)
ARGUMENTS = [np.ones_like(X), X, np.int32(X.size)]
ANSWER = [X + 1, None, None]
SPACE = {"block_size_x": [16, 48], "tile": [1, 3]}
PROBE = """__kernel void probe(__global int *seen) {
    int all[] = {VALUES};
    for (int i = 0; i < sizeof all / sizeof *all; i++) seen[i] = all[i];
}"""


def tuned(source=SOURCE, space=SPACE, tune=tune_kernel, **keywords):
    keywords = {"grid_div_x": ["block_size_x", "tile"], "quiet": True} | keywords
    return tune("add", source, X.size, ARGUMENTS, space, **keywords)


def configurations(results):
    return [(result["block_size_x"], result["tile"]) for result in results]


def probed(values, problem_size, params, **keywords):
    arguments = [np.zeros(values.count(",") + 1, np.int32)]
    return run_kernel("probe", PROBE.replace("VALUES", values), problem_size, arguments, params, **keywords)[0].tolist()


def recorded(times, name="cache.json"):
    """A cache of the parameters `a` and `b`, in which each result took 1 s to make."""
    spent = {"compile_time": 900, "verification_time": 0, "benchmark_time": 100}
    results = {f"{a},{b}": {"a": a, "b": b, "time": time, **spent} for (a, b), time in times.items()}
    header = {"device_name": "some GPU", "kernel_name": "k", "tune_params_keys": ["a", "b"]}
    pathlib.Path(name).write_text(json.dumps(header | {"cache": results}))


def simulated(**keywords):
    space = {"a": range(30), "b": range(30)}
    return tune_kernel("k", "k.cu", 1, [], space, cache="cache", simulation_mode=True, quiet=True, **keywords)


BOWL = {(a, b): 1.0 + (a - 20) ** 2 + (b - 7) ** 2 for a in range(30) for b in range(30)}


@pytest.mark.parametrize("name", ["tune_kernel", "run_kernel"])
def test_the_signatures_are_kernel_tuners(name):
    ours, theirs = (inspect.signature(getattr(own, name)).parameters for own in (cutset.kernel_tuner, kernel_tuner))
    assert [(own.name, own.default) for own in ours.values()] == [(own.name, own.default) for own in theirs.values()]


def test_results_are_in_order_with_their_samples_and_metrics(capsys):
    metrics = {"rate": lambda p: 1 / p["time"], "twice": "2 * rate"}
    results, env = tuned(answer=ANSWER, metrics=metrics, iterations=3, quiet=False)
    assert configurations(results) == [(16, 1), (16, 3), (48, 1), (48, 3)]
    for result in results:
        assert len(result["times"]) == 3 and result["time"] == pytest.approx(np.mean(result["times"]))
        assert result["twice"] == 2 / result["time"]
    assert env["best_config"] == min(results, key=lambda result: result["time"])
    assert capsys.readouterr().out.count("block_size_x=") == 5
    json.dumps([results, env])


@pytest.mark.parametrize(
    "restrictions",
    [
        ["block_size_x * tile < 100", "1 / (tile - 1) > -9"],
        "block_size_x * tile < 100",
        lambda p: p["block_size_x"] * p["tile"] < 100,
        [lambda tile, block_size_x: tile == 1 or block_size_x == 16],
    ],
)
def test_restrictions_and_the_devices_limit_exclude_configurations(restrictions):
    results, _ = tuned(space={"block_size_x": [16, 48, 1 << 20], "tile": [1, 3]}, restrictions=restrictions)
    assert configurations(results) == [(16, 1), (16, 3), (48, 1)]


def test_a_source_is_a_file_or_a_function():
    pathlib.Path("body.h").write_text(SOURCE)
    pathlib.Path("add.cl").write_text('// __kernel\n#include "body.h"\n')
    space = {"block_size_x": [16], "tile": [3]}
    for source in ["add.cl", pathlib.Path("add.cl"), lambda p: SOURCE.replace("tile", str(p["tile"]))]:
        assert "time" in tuned(source, space, answer=ANSWER, lang="OpenCL")[0][0]


def test_the_grid_and_the_macros_follow_kernel_tuners_rules():
    launch = "get_num_groups(0), get_num_groups(1), get_local_size(0), get_local_size(1)"
    assert probed(f"{launch}, grid_size_x, block_size_y, kernel_tuner", 10, {}) == [10, 1, 256, 1, 10, 1, 1]
    named = {"block_size_names": ["W", "H"], "grid_div_y": lambda p: p["H"] * 2}
    assert probed(launch, ("n * 2", np.int64(9)), {"W": 8, "H": 2, "n": 9}, **named) == [3, 3, 8, 2]
    assert probed(launch, lambda p: (p["n"], 2), {"block_size_x": 4, "n": 5}, grid_div_x=[]) == [5, 2, 4, 1]
    defines = {"A": "n + 1", "B": lambda p: p["n"] * 2, "C": 7}
    assert probed("A, B, C, D", 1, {"n": 5}, defines=defines, compiler_options=["-DD=3"]) == [6, 10, 7, 3]


def test_run_kernel_returns_every_argument_and_changes_none():
    y = np.ones((20, 50), np.float32, order="F")
    outputs = run_kernel("add", SOURCE, 1000, [y, X, np.int32(1000)], {"block_size_x": 48, "tile": 1}, quiet=True)
    np.testing.assert_array_equal(outputs[0].ravel("F"), X + 1)
    assert outputs[0].shape == y.shape and (y == 1).all() and outputs[2] == 1000


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.longdouble])
def test_a_wrong_output_ends_the_tuning_unless_atol_covers_it(dtype):
    answer = [(X + 1.01).astype(dtype), None, None]
    space = {"block_size_x": [16], "tile": [1]}
    with pytest.raises(RuntimeError, match="verification failed for: block_size_x=16, tile=1"):
        tuned(space=space, answer=answer)
    assert "time" in tuned(space=space, answer=answer, atol=0.02)[0][0]


def test_verify_gets_the_answer_and_fresh_outputs():
    def has_the_sum(answer, found, atol=None):
        assert found[1:] == [None, None]
        return np.isclose(answer[0], found[0].sum(), atol=atol)

    assert len(tuned(answer=[(X + 1).sum(), None, None], verify=has_the_sum)[0]) == 4
    with pytest.raises(RuntimeError, match="verification failed"):
        tuned(answer=[0, None, None], verify=has_the_sum)
    with pytest.raises(KeyError):
        tuned(verify=lambda answer, found: {}["key"])


def test_a_crash_and_a_stray_write_are_failed_configurations():
    faults = "if (tile == 2) *(volatile __global int *)(size_t)(8 * (n > 0)) = 1; if (tile == 3) y[n] = 1; for"
    with pytest.warns(cutset.CutsetWarning, match="has failed"):
        results, env = tuned(SOURCE.replace("for", faults), {"block_size_x": [16], "tile": [1, 2, 3]})
    assert [type(result.get("__error__")) for result in results[1:]] == [util.RuntimeFailedConfig] * 2
    assert env["best_config"]["tile"] == 1


def test_a_mistake_in_the_source_has_the_compilers_message():
    with pytest.raises(RuntimeError, match="undeclared identifier 'z'"):
        tuned(SOURCE.replace("x[i]", "z[i]"))


def test_a_c_function_gives_its_own_time_or_is_timed():
    source = """extern "C" RESULT add(float *y, const float *x, int n) {
        for (int i = 0; i < n; i++) y[i] += x[i];
        return RETURNED;
    }"""
    space = {"block_size_x": [1], "tile": [2, 5]}
    timing = source.replace("RESULT", "float").replace("RETURNED", "tile")
    assert [result["times"] for result in tuned(timing, space, answer=ANSWER, iterations=2)[0]] == [[2, 2], [5, 5]]
    silent = source.replace("RESULT", "void").replace("RETURNED", "")
    assert tuned(silent, space, answer=ANSWER, lang="C", compiler_options=["-O3"])[0][0]["time"] > 0
    np.testing.assert_array_equal(run_kernel("add", timing, 1, ARGUMENTS, {"tile": 1})[0], X + 1)


def test_c_is_optimised_only_if_asked_and_a_c_compiler_serves():
    source = """#include <omp.h>
    void probe(int *seen) {
    #ifdef __OPTIMIZE__
        seen[0] = omp_get_max_threads() > 0;
    #endif
    }"""
    for options, is_optimised in [([], 0), (["-O2"], 1)]:
        [seen] = run_kernel("probe", source, 1, [np.zeros(1, np.int32)], {}, compiler="gcc", compiler_options=options)
        assert seen[0] == is_optimised


def test_a_parameter_may_name_the_kernel_and_a_misspelt_block_size_is_a_warning():
    source = "__kernel void two(__global int *seen) { seen[0] = 2; }"
    with pytest.warns(cutset.CutsetWarning, match="'bxx'"):
        [seen] = run_kernel("which", source, 1, [np.zeros(1, np.int32)], {"which": "two"}, block_size_names=["bxx"])
    assert seen[0] == 2


def test_a_cache_is_extended_and_kernel_tuner_reads_and_extends_it():
    first, _ = tuned(cache="cache", restrictions=["tile == 1"])
    both, _ = tuned(cache="cache")
    assert [both[0]["times"], both[2]["times"]] == [result["times"] for result in first]
    theirs, _ = tuned(tune=kernel_tuner.tune_kernel, cache="cache.json", simulation_mode=True)
    assert [result["time"] for result in theirs] == [result["time"] for result in both]

    stored = kernel_tuner.util.read_cache("cache.json")["cache"]
    kernel_tuner.util.store_cache("64,1", {"block_size_x": 64, "tile": 1, "time": 123.0}, "cache.json", stored)
    # It is left open, as after Ctrl-C.
    assert tuned(space={"block_size_x": [64], "tile": [1]}, cache="cache")[0][0]["time"] == 123
    pathlib.Path("cache.json").write_text(pathlib.Path("cache.json").read_text().removesuffix(","))
    assert tuned(space={"block_size_x": [64], "tile": [1]}, cache="cache")[0][0]["time"] == 123


def test_results_are_written_as_t4_by_either_package_and_cutset_replays_them():
    results, env = tuned()
    model = cutset.Model.from_dict({"kernels": {"add": {"space_only": True, "parameters": SPACE}}})
    for name, writer in [("ours", file_utils), ("theirs", kernel_tuner.file_utils)]:
        writer.store_output_file(name, results, SPACE)
        best = cutset.tune(model, replay=f"{name}.json").results[0].best
        assert best.time_ns == pytest.approx(1e6 * env["best_config"]["time"], abs=1)
    file_utils.store_metadata_file("machine")
    assert (
        json.loads(pathlib.Path("machine.json").read_text())["metadata"]["environment"]["cutset"] == cutset.__version__
    )


def test_a_cache_of_something_else_is_left_as_it_is():
    cache = pathlib.Path("cache.json")
    for write, cause in [(lambda: recorded(BOWL), "device_name"), (lambda: cache.write_text("[1,"), "no cache")]:
        write()
        before = cache.read_bytes()
        with pytest.raises(ValueError, match=cause):
            tuned(cache=cache)
        assert cache.read_bytes() == before


def test_ctrl_c_leaves_a_whole_cache():
    script = f"""
import numpy
from cutset.kernel_tuner import tune_kernel
arguments = [numpy.zeros(9, "f4"), numpy.zeros(9, "f4"), numpy.int32(9)]
try:
    tune_kernel("add", {SOURCE!r}, 9, arguments, {{"block_size_x": [8], "tile": range(1, 900)}}, cache="c", quiet=True)
except KeyboardInterrupt:
    print("stopped")
"""
    cache = pathlib.Path("c.json")
    assert interrupted(script, lambda: cache.exists() and '"time"' in cache.read_text()) == "stopped\n"
    assert 1 <= len(json.loads(cache.read_text())["cache"]) < 899


@pytest.mark.parametrize("strategy", ["bayes_opt", "genetic_algorithm", "random_sample", "brute_force"])
def test_a_strategy_keeps_to_max_fevals_and_repeats_with_its_seed(strategy):
    recorded(BOWL)
    runs = [simulated(strategy=strategy, strategy_options={"max_fevals": 25}, seed=3)[0] for _ in range(2)]
    assert len({(result["a"], result["b"]) for result in runs[0]}) == 25
    assert runs[0] == runs[1]


def test_a_guided_search_follows_the_objective():
    recorded(BOWL)
    guided = {"strategy": "bayes_opt", "strategy_options": {"max_fevals": 60}, "seed": 1}
    assert simulated(**guided)[1]["best_config"]["time"] == 1
    best = simulated(metrics={"GB/s": "a + b"}, objective="GB/s", **guided)[1]["best_config"]
    assert (best["a"], best["b"]) == (29, 29)


def test_a_simulation_counts_recorded_time_and_knows_failures_and_fronts():
    recorded(BOWL | {(0, 0): "CompilationFailedConfig"})
    results, _ = simulated(strategy_options={"time_limit": 10})
    assert len(results) == 10 and isinstance(results[0]["__error__"], util.CompilationFailedConfig)
    front = simulated(objectives={"time": False, "a": True})[1]["best_config"]
    assert [(result["a"], result["b"]) for result in front] == [(a, 7) for a in range(20, 30)]
    recorded({(0, 0): 1.0})
    with pytest.raises(ValueError, match="lacks a=0, b=1"):
        simulated()


@pytest.mark.parametrize(
    ("keywords", "kind", "cause"),
    [
        *[({name: [1]}, NotImplementedError, name) for name in ["texmem_args", "observers"]],
        ({"smem_args": {"size": 4}}, NotImplementedError, "`smem_args` only in CUDA"),
        ({"cmem_args": {"table": np.float32(1)}}, NotImplementedError, "`cmem_args` only in CUDA"),
        ({"lang": "cupy", "device": 99}, cutset.MachineError, "no CUDA device=99"),
        ({"log": 10}, NotImplementedError, "log"),
        ({"lang": "HIP"}, NotImplementedError, "lang"),
        ({"strategy": "pso", "strategy_options": {"popsize": 9}}, NotImplementedError, "popsize"),
        ({"strategy": "best"}, ValueError, "strategy"),
        ({"objective": "rate"}, ValueError, "objective_higher_is_better"),
        ({"objective": "GB/s"}, ValueError, "is no metric"),
        ({"answer": [X[1:], None, None]}, ValueError, r"answer\[0\] has 999"),
        ({"compiler": "g++"}, ValueError, "compiler"),
        ({"device": 7}, RuntimeError, "platform=0, device=0 is"),
        ({"cache": "absent/cache"}, ValueError, "folder"),
        ({"simulation_mode": True}, ValueError, "cache"),
    ],
)
def test_what_cannot_be_honoured_is_named(keywords, kind, cause):
    with pytest.raises(kind, match=cause):
        tuned(**keywords)


def test_platforms_with_gpus_come_first_whatever_the_systems_loader_says(monkeypatch):
    def order(devices):
        return [own[0].hardware["platform"] for own in _devices.by_platform(devices)]

    (cpu,) = _devices.opencl_platforms()[0]
    gpu = _devices.Device(cpu.native, cpu.hardware | {"platform": "vendor", "kind": "gpu"})
    assert cpu.hardware["kind"] == "cpu"
    assert order([cpu, gpu]) == ["vendor", cpu.hardware["platform"]]
    monkeypatch.setenv("OCL_ICD_PLATFORM_SORT", "none")
    assert order([cpu, gpu]) == [cpu.hardware["platform"], "vendor"]
