"""Finds a device by the numbers that a script gives."""

import functools
import json
import os
from dataclasses import dataclass
from typing import Any, Self

from .. import _jobs, _native
from .._errors import MachineError


@dataclass(frozen=True)
class Device:
    native: _native.Device
    hardware: dict[str, Any]

    @classmethod
    def of(cls, native: _native.Device) -> Self:
        return cls(native, json.loads(native.hardware()))

    @property
    def name(self) -> str:
        return str(self.hardware["product"])

    @property
    def largest_group(self) -> int:
        return int(self.hardware["limits"]["max_work_group_size"])


def host() -> Device:
    return Device.of(_native.host())


def opencl_device(platform: int, device: int) -> Device:
    platforms = opencl_platforms()
    if not (0 <= platform < len(platforms) and 0 <= device < len(platforms[platform])):
        found = [
            f"platform={number}, device={own} is {listed.name}"
            for number, devices in enumerate(platforms)
            for own, listed in enumerate(devices)
        ]
        raise MachineError(f"there is no platform={platform}, device={device}; {'; '.join(found)}")
    return platforms[platform][device]


@functools.cache
def opencl_platforms() -> list[list[Device]]:
    return by_platform([Device.of(own) for own in _jobs.perform(lambda job: _native.devices(job, of_cuda=False))])


def by_platform(devices: list[Device]) -> list[list[Device]]:
    """In the order of PyOpenCL, whose wheel has the loader ocl-icd. The system's loader may have another.

    Platforms without a device are not counted. ocl-icd has them last.
    """
    platforms: dict[str, list[Device]] = {}
    for device in devices:
        platforms.setdefault(device.hardware["platform"], []).append(device)
    if os.environ.get("OCL_ICD_PLATFORM_SORT") == "none":
        return list(platforms.values())

    def counts(own: list[Device]) -> tuple[int, int, int]:
        kinds = [device.hardware["kind"] for device in own]
        return kinds.count("gpu"), kinds.count("cpu"), len(kinds)

    return sorted(platforms.values(), key=counts, reverse=True)


def cuda_device(device: int) -> Device:
    devices = cuda_devices()
    if not 0 <= device < len(devices):
        found = "; ".join(f"device={number} is {listed.name}" for number, listed in enumerate(devices))
        raise MachineError(f"there is no CUDA device={device}; {found or 'it needs an NVIDIA GPU with its driver'}")
    return devices[device]


@functools.cache
def cuda_devices() -> list[Device]:
    return [Device.of(own) for own in _jobs.perform(lambda job: _native.devices(job, of_cuda=True))]
