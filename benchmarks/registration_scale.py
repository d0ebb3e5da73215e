"""The cost of a sweep as curves grow in number, and the command's time and memory to an answer."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import shapezoo as sz
from shapezoo.models import curve_registration

from .curve_sets import simulate, two_peaks
from .table import Table

SETTINGS = {"concentration": 15, "noise": 0.1, "amplitude": 0.15, "points": 1000}


def sweep_microseconds(curves: int) -> float:
    model = curve_registration.build(simulate(two_peaks, 0, curves=curves, **SETTINGS).curves)
    step = sz.steps.TunedStep(model.free_RVs, model=model)
    [step] = [method for method in step.methods if isinstance(method, sz.steps.RegistrationStep)]
    step.setup_chain(np.random.default_rng(0), 50, 1)
    point = model.initial_point()
    for _ in range(50):
        point, _ = step.step(point)
    started = time.process_time()
    step.advance(100, warming_up=False)
    return 1e6 * (time.process_time() - started) / (100 * step.sweeps)


def run_command(arguments: list[str], environment: dict[str, str]) -> tuple[float, float, int]:
    """Wall seconds, the peak memory of all its processes together in GB, and the exit status."""
    started, peak = time.perf_counter(), 0
    command = psutil.Popen(
        [sys.executable, "-m", "shapezoo", *arguments, "--seed", "1"],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while command.poll() is None:
        try:
            memories = [part.memory_full_info() for part in [command, *command.children(True)]]
        except psutil.Error:
            continue
        # The proportional size counts pages that forked processes share only once.
        peak = max(peak, sum(getattr(memory, "pss", memory.rss) for memory in memories))
        time.sleep(0.1)
    return time.perf_counter() - started, peak / 1e9, command.returncode


def main() -> None:
    table = Table("Curves", "Microseconds a sweep", "For each curve")
    for curves in (125, 500, 2000):
        cost = sweep_microseconds(curves)
        table.row(f"{curves:,}", f"{cost:,.0f}", f"{cost / curves:.1f}")

    print()
    table = Table("Command", "Seconds", "Peak GB", "Converged")
    with tempfile.TemporaryDirectory() as folder:
        large = str(Path(folder) / "large.csv")
        values = simulate(two_peaks, 0, curves=2000, **SETTINGS).curves
        frame = pd.DataFrame(values.T, np.linspace(0, 1, 1000)).add_prefix("curve")
        frame.to_csv(large, index_label="time", float_format="%.6g")
        caches = {
            "NUMBA_CACHE_DIR": f"{folder}/numba",
            "PYTENSOR_FLAGS": f"base_compiledir={folder}",
        }
        for name, arguments in {
            "`demo`, cold caches": ["demo"],
            "`demo`": ["demo"],
            "`register`, the girls' heights": [
                "register",
                str(sz.data.example_path("growth_girls")),
            ],
            "`register`, 2,000 simulated curves of 1,000 points": ["register", large],
        }.items():
            seconds, peak, status = run_command([*arguments, "-o", f"{folder}/out"], caches)
            table.row(name, f"{seconds:.0f}", f"{peak:.2f}", "yes" if status == 0 else "no")


if __name__ == "__main__":
    main()
