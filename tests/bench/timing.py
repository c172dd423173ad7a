import statistics
import subprocess
import sys
import time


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
        print(f"  {name:42} {statistics.median(values) * 1000:9.2f} ms  (quartiles {low * 1000:.2f} to {high * 1000:.2f})")
    return {name: statistics.median(values) for name, values in samples.items()}


def bare_python():
    """The interpreter itself, outside any environment, which is the strictest baseline."""
    return seconds(lambda: subprocess.run([sys._base_executable, "-I", "-c", "pass"], env={}, check=True))


def judge(name, value, limit, unit="x"):
    print(f"{'met ' if value <= limit else 'MISS'}  {name}: {value:.2f}{unit} (target {limit:g}{unit})", flush=True)
