"""Proves the least period of a graph from graphs.py, with one stage on each device, with CP-SAT on one thread.

Prints {"value": period, "cpu": seconds}. The time is of the solve alone, without building the model.

    on[t][d]      task t is on device d
    by[t][s]      task t is in stage s or an earlier one
    serves[d][s]  device d has stage s, which may be empty

The period is at least each device's load, as docs/mapping.md defines it.
"""

import argparse
import itertools
import json
from pathlib import Path
from typing import Any

from ortools.sat.python import cp_model

from driver import report, timed


def main() -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path)
    parser.add_argument("limit", type=float, help="CPU seconds")
    arguments = parser.parse_args()
    program = Program(json.loads(arguments.graph.read_text()))

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    status, seconds = timed(lambda: solver.solve(program.model), arguments.limit)
    if status != cp_model.OPTIMAL:
        raise RuntimeError(f"CP-SAT's status is {solver.status_name(status)}")
    return {"value": round(solver.objective_value), "cpu": seconds}


class Program:
    """It knows no memory, pins, shared contexts or inputs from the host, since graphs.py makes none."""

    def __init__(self, graph: dict[str, Any]) -> None:
        self.times = [task["time"] for task in graph["tasks"]]
        self.buffers = graph["buffers"]
        self.devices = range(len(graph["devices"]))
        self.stages = self.devices
        self.model = cp_model.CpModel()
        self.on = self.booleans(len(self.times))
        self.by = self.booleans(len(self.times))
        self.serves = self.booleans(len(self.devices))

        self.give_each_device_one_stage()
        self.place_each_task_in_its_devices_stage()
        self.keep_consumers_after_producers()
        self.minimise_largest_load()

    def booleans(self, rows: int) -> list[list[Any]]:
        return [[self.model.new_bool_var("") for _ in self.devices] for _ in range(rows)]

    def give_each_device_one_stage(self) -> None:
        for line in [*self.serves, *zip(*self.serves, strict=True)]:
            self.model.add_exactly_one(line)

    def place_each_task_in_its_devices_stage(self) -> None:
        for on, by in zip(self.on, self.by, strict=True):
            self.model.add_exactly_one(on)
            self.model.add_bool_and(by[-1])
            for earlier, later in itertools.pairwise(by):
                self.model.add_implication(earlier, later)
            for device, stage in itertools.product(self.devices, self.stages):
                in_stage = by[stage] - by[stage - 1] if stage else by[stage]
                self.model.add(on[device] == in_stage).only_enforce_if(self.serves[device][stage])

    def keep_consumers_after_producers(self) -> None:
        for buffer in self.buffers:
            for consumer, stage in itertools.product(buffer["consumers"], self.stages):
                self.model.add_implication(self.by[consumer][stage], self.by[buffer["producer"]][stage])

    def minimise_largest_load(self) -> None:
        outputs = [buffer for buffer in self.buffers if buffer["output"]]
        all_on_first = sum(times[0] for times in self.times) + sum(buffer["d2h"][0] for buffer in outputs)
        period = self.model.new_int_var(0, all_on_first, "period")
        for device in self.devices:
            run = sum(times[device] * on[device] for times, on in zip(self.times, self.on, strict=True))
            copies = sum(self.copy_time(buffer, device) for buffer in self.buffers)
            self.model.add(run + copies <= period)
        self.model.minimize(period)

    def copy_time(self, buffer: dict[str, Any], device: int) -> Any:
        written = self.on[buffer["producer"]][device]
        arrives = self.model.new_bool_var("")
        leaves = written if buffer["output"] else self.model.new_bool_var("")
        for consumer in buffer["consumers"]:
            read = self.on[consumer][device]
            self.model.add_bool_or(~read, written, arrives)
            self.model.add_bool_or(~written, read, leaves)
        return buffer["h2d"][device] * arrives + buffer["d2h"][device] * leaves


if __name__ == "__main__":
    report(main)
