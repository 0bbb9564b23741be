"""Finds a device by the numbers that a script gives."""

import functools
import json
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
    """Those without a device are not counted."""
    platforms: dict[str, list[Device]] = {}
    for device in map(Device.of, _jobs.perform(lambda job: _native.devices(job, of_cuda=False))):
        platforms.setdefault(device.hardware["platform"], []).append(device)
    return list(platforms.values())


def cuda_device(device: int) -> Device:
    devices = cuda_devices()
    if not 0 <= device < len(devices):
        found = "; ".join(f"device={number} is {listed.name}" for number, listed in enumerate(devices))
        raise MachineError(f"there is no CUDA device={device}; {found or 'it needs an NVIDIA GPU with its driver'}")
    return devices[device]


@functools.cache
def cuda_devices() -> list[Device]:
    return [Device.of(own) for own in _jobs.perform(lambda job: _native.devices(job, of_cuda=True))]
