"""Prints a T1 file with the parameters of a Kernel Tuner cache, for a recording that was published without one.

It has no conditions. cutset's replay needs none, since only the recording's rows are candidates. Kernel Tuner's does,
so this serves `search.py warm` and `front`, but not `regret`.
"""

import argparse
import gzip
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="it may be gzipped")
    cache = parser.parse_args().cache
    stored = cache.read_bytes()
    text = (gzip.decompress(stored) if cache.suffix == ".gz" else stored).decode()

    # An interrupted run leaves the entries unclosed, so only what stands before them is parsed.
    opening = text[: text.index('"cache":')]
    values_of = json.loads(opening + '"cache": {}}')["tune_params"]
    parameters = [{"Name": name, "Values": str(values)} for name, values in values_of.items()]
    print(json.dumps({"ConfigurationSpace": {"TuningParameters": parameters}}, indent=2))


if __name__ == "__main__":
    main()
