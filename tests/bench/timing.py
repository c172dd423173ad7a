import statistics
import subprocess
import tempfile
import time
import venv
from functools import cache


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def interleaved(measures, rounds):
    """Takes each measure once a round, starting somewhere else each time, so that drift hits all alike."""
    names, samples = list(measures), {name: [] for name in measures}
    for turn in range(-1, rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            value = measures[name]()
            samples[name] += [value] * (turn >= 0)  # the first round warms the caches
    for name, values in samples.items():
        low, _, high = statistics.quantiles(values, n=4)
        print(
            f"  {name:42} {statistics.median(values) * 1000:9.2f} ms  (quartiles {low * 1000:.2f} to {high * 1000:.2f})"
        )
    return {name: statistics.median(values) for name, values in samples.items()}


@cache
def _empty_environment():
    folder = tempfile.TemporaryDirectory()
    venv.create(folder.name, symlinks=True)
    return folder


def bare_python():
    """In an empty environment, where no package's start-up code makes the baseline slower."""
    argv = [f"{_empty_environment().name}/bin/python", "-I", "-c", "pass"]
    return seconds(lambda: subprocess.run(argv, env={}, check=True))


def judge(name, value, limit, unit="x"):
    print(f"{'met ' if value <= limit else 'MISS'}  {name}: {value:.2f}{unit} (target {limit:g}{unit})", flush=True)
