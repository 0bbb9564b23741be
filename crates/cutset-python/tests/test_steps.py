import json
import pathlib
import pickle
import sqlite3
import subprocess
import sys

import numpy as np
import pandas
import pytest
from conftest import interrupted, line

import cutset
from cutset._records import Record, fields_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(period|noisy):cutset.CutsetWarning")
COMMAND = pathlib.Path(sys.executable).with_name("cutset")
TWO_TASKS = {
    "first": {"kernel": "line", "bind": {"x": "a", "y": "b"}},
    "second": {"kernel": "line", "bind": {"x": "b", "y": "c"}},
}
X = np.arange(64, dtype=np.float32).reshape(4, 16)
WRONG_AT_8 = "(WG == 8 ? 3 : 2) * x[i]"


def outcomes(tuning):
    return {(own.task, trial.config["WG"]): trial.outcome for own in tuning.results for trial in own.trials}


def assert_declared(value):
    if isinstance(value, list):
        for item in value:
            assert_declared(item)
    elif isinstance(value, Record):
        declared = fields_of(type(value))
        assert set(value.to_dict()) <= {name.removesuffix("_") for name in declared}, type(value)
        for name in declared:
            assert_declared(getattr(value, name))


def test_the_wheel_has_the_command_of_its_version():
    assert subprocess.check_output([COMMAND, "--version"], text=True).split() == ["cutset", cutset.__version__]


def test_a_file_gives_what_the_command_does():
    subprocess.run([COMMAND, "init", "matmul"], check=True)
    printed = subprocess.check_output([COMMAND, "prune", "matmul/model.toml", "--set", "n=64", "--json"])
    pruning = cutset.prune(pathlib.Path("matmul/model.toml").absolute(), set={"n": 64})
    assert pruning.spaces[0].cartesian == 27
    assert pruning.to_dict() == json.loads(printed.replace(b"matmul/", f"{pathlib.Path.cwd()}/matmul/".encode()))


def test_every_field_of_the_json_is_a_typed_attribute():
    model = line(tables={"tasks": TWO_TASKS, "constants": {"k": 1}}, kernel={"constraints": ["WG < 16"]})
    flags = {"why": {"WG": 16}, "maximize": "WG", "baselines": True, "transfer_scale": [2], "sweep": {"k": [1, 2]}}
    result = cutset.explore(model, frames=30, report="report.html", **flags)
    assert_declared([result.prune, result.tune, result.map, result.run])
    assert result.run.verified and result.map.status == "optimal"
    assert result.prune.spaces[0].why.broken[0].rule == "WG < 16"
    assert [point.set for point in result.run.sweep] == [{"k": "1"}, {"k": "2"}]
    assert list(result.to_dict()) == ["prune", "tune", "map", "run"]
    assert "frames verified" in str(result)
    assert "What limits the pipeline" in pathlib.Path("report.html").read_text()


def test_a_model_and_its_result_are_pickled_whole_and_the_plan_runs():
    model = pickle.loads(pickle.dumps(line(inputs={"line.x": X})))
    result = cutset.explore(model, budget=1, frames=3, rehearsals=0)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.to_dict(), copy.html, copy.plan) == (result.to_dict(), result.html, result.plan)
    assert cutset.run(model, plan=copy.plan, frames=3, input={"line.x": X.tolist()}).verified


def test_a_notebook_shows_each_steps_report_in_a_frame():
    model = line(tables={"name": '"><b>'})
    shown = {"Pruning": cutset.prune(model), "Tuning": cutset.tune(model), "Loads": cutset.map(model)}
    for section, result in shown.items():
        assert f"<h2>{section}</h2>" in result.html
        assert result._repr_html_().count("<") == 2


def test_a_t1_file_and_a_cost_graph_are_models():
    parameters = [{"Name": "a", "Type": "int", "Values": "[1, 2, 3]"}]
    space = {"TuningParameters": parameters, "Conditions": [{"Expression": "a > 1", "Parameters": ["a"]}]}
    pathlib.Path("t1.json").write_text(json.dumps({"ConfigurationSpace": space}))
    assert cutset.prune(cutset.Model.load("t1.json"), platform="none").spaces[0].feasible == 2

    pathlib.Path("costs.json").write_text(cutset.export(line(), "costs", rehearsals=0))
    mapping = cutset.map("costs.json")
    assert mapping.status == "optimal"
    with pytest.raises(cutset.InputError, match="no plan"):
        _ = mapping.plan


def test_arrays_are_inputs_and_expected_outputs_and_pandas_reads_the_trials():
    model = line(WRONG_AT_8, x={"file": np.asfortranarray(X.astype(float))}, y={"expected": 2 * X})
    tuning = cutset.tune(model, store=None)
    assert outcomes(tuning) == {("line", 8): "wrong_output", ("line", 16): "ok"}
    table = pandas.DataFrame(tuning.table())
    assert table.loc[table.time_ns.idxmin(), "WG"] == 16
    assert list(pathlib.Path().iterdir()) == []


def test_a_run_takes_lists_of_frames_by_buffer():
    frames = [X, X + 1, X + 2]
    model = line(inputs={"line.x": frames})
    assert cutset.run(model, frames=6, expected={"line.y": 2 * np.array(frames)}).verified
    with pytest.raises(cutset.NoAnswerError) as failure:
        cutset.tune(line(inputs={"line.x": frames}, expected={"line.y": [2 * X] * 3}))
    assert set(outcomes(pickle.loads(pickle.dumps(failure.value)).tune).values()) == {"wrong_output"}


def test_a_function_is_the_reference_of_a_task_that_reads_another_tasks_output():
    seen = []

    def twice(x):
        seen.append(x)
        return 2 * x

    model = line(WRONG_AT_8, kernel={"reference": twice}, tables={"tasks": TWO_TASKS}, inputs={"a": X})
    found = outcomes(cutset.tune(model))
    assert found == {(task, size): "ok" if size == 16 else "wrong_output" for task in TWO_TASKS for size in (8, 16)}
    np.testing.assert_array_equal(seen, [X, 2 * X])


def test_a_changed_reference_is_noticed_though_the_store_has_results():
    for factor, right in [(2, 16), (3, 8)]:
        tuning = cutset.tune(line(WRONG_AT_8, references={"line": lambda x, factor=factor: factor * x}))
        assert tuning.results[0].best.config == {"WG": right}


def test_a_references_own_exception_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        cutset.tune(line(references={"line": lambda x: 1 // 0}))
    with pytest.raises(cutset.InputError, match=r"`line.y` has the shape \(4, 16\), and the array \(16, 4\)"):
        cutset.tune(line(references={"line": lambda x: x.T}))


def test_a_crash_costs_one_trial():
    crashing = "WG == 8 ? *(volatile __global float *)(size_t)(8 * (x[i] < 2)) : x[i]"
    assert outcomes(cutset.tune(line(crashing))) == {("line", 8): "crashed", ("line", 16): "ok"}


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: line(kernel={"constraints": ["GW > 0"]}), cutset.InputError, r"(?s)GW > 0.*\^\^"),
        (lambda: line(kernel={"options": [object()]}), cutset.InputError, "kernels.line.options.0"),
        (lambda: cutset.Model.load("absent.toml"), cutset.InputError, "absent.toml"),
        (lambda: cutset.tune({}), TypeError, "from_dict"),
        (lambda: cutset.tune(line(), bugdet=1), TypeError, "did you mean `budget`"),
        (lambda: cutset.tune(line(), frames=1), TypeError, "`frames`"),
        (lambda: cutset.tune(line(), budget=-1), cutset.InputError, "budget=-1"),
        (lambda: cutset.tune(line(), timeout=float("nan")), cutset.InputError, "timeout=nan"),
        (lambda: cutset.map(line(), stages="all"), cutset.InputError, "one, many"),
        (lambda: line(inputs={"z": X}), cutset.InputError, "no buffer `z`; it has: line.x"),
        (lambda: cutset.tune(line(inputs={"line.x": X[1:]})), cutset.InputError, "has the shape"),
        (lambda: cutset.tune(line(y={"file": X})), cutset.InputError, "no task's input"),
        (lambda: cutset.prune(line(kernel={"constraints": ["WG < 0"]})), cutset.NoAnswerError, "line"),
        (lambda: cutset.tune(line(), platform={"devices": {"a": {"type": "accelerator"}}}), cutset.MachineError, "`a`"),
    ],
)
def test_a_mistake_is_an_exception_that_names_its_cause(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call()


def test_a_warning_is_pythons_and_points_at_the_call():
    with pytest.warns(cutset.CutsetWarning, match="line.y|`y`") as caught:
        cutset.tune(line("0"))
    assert caught[0].filename == __file__


def test_progress_shows_in_a_notebook(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    cutset.tune(line())
    assert "tuning line on cpu" in capsys.readouterr().err


def test_ctrl_c_stops_a_tuning_and_loses_nothing():
    """Python handles a signal only while it has the GIL, so this also shows that tuning releases it."""
    script = f"""
import sys; sys.path.append({str(pathlib.Path(__file__).parent)!r})
import conftest, cutset
model = conftest.line("x[i] + 0 * PAD", kernel={{"parameters": {{"WG": [8], "PAD": "range(900)"}}}})
try:
    cutset.tune(model, budget=900)
except KeyboardInterrupt:
    print("stopped")
"""

    def stored():
        try:
            return (
                sqlite3.connect("file:.cutset/results.db?mode=ro", uri=True).execute("SELECT * FROM trials").fetchall()
            )
        except sqlite3.OperationalError:
            return []

    assert interrupted(script, lambda: len(stored()) >= 2) == "stopped\n"
    assert 2 <= len(stored()) < 900


def test_a_total_budget_and_the_least_energy_are_keywords():
    pathlib.Path("cpu.toml").write_text("devices.cpu = { type = 'cpu', power = '50 W' }")
    result = cutset.explore(line(), platform="cpu.toml", total_budget=2, minimize="energy", frames=3)
    assert_declared([result.tune, result.map])
    assert result.tune.steering.steps[-1].trials <= 2
    assert result.map.energy.status == "optimal"
    assert cutset.map(line(), platform="cpu.toml", minimize="energy").energy.value > 0
    with pytest.raises(cutset.InputError, match="energy"):
        cutset.map(line(), minimize="WG")
