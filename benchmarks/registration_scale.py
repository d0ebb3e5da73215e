"""The cost of a sweep as curves grow in number, and the command's time and memory to an answer."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import shapezoo as sz
from shapezoo.models import curve_registration

from .commands import time_commands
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


def main() -> None:
    table = Table("Curves", "Microseconds a sweep", "For each curve")
    for curves in (125, 500, 2000):
        cost = sweep_microseconds(curves)
        table.row(f"{curves:,}", f"{cost:,.0f}", f"{cost / curves:.1f}")

    print()
    with tempfile.TemporaryDirectory() as folder:
        large = str(Path(folder) / "large.csv")
        values = simulate(two_peaks, 0, curves=2000, **SETTINGS).curves
        frame = pd.DataFrame(values.T, np.linspace(0, 1, 1000)).add_prefix("curve")
        frame.to_csv(large, index_label="time", float_format="%.6g")
        commands = {
            "`demo`, cold caches": ["demo"],
            "`demo`": ["demo"],
            "`register`, the girls' heights": [
                "register",
                str(sz.data.example_path("growth_girls")),
            ],
            "`register`, 2,000 simulated curves of 1,000 points": ["register", large],
        }
        time_commands(commands, folder)


if __name__ == "__main__":
    main()
