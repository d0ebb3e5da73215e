"""The command's time and memory to an answer, as specimens grow in number."""

import tempfile
import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import shapezoo as sz
from shapezoo.models import shape_regression

from .commands import time_commands
from .landmark_sets import simulate
from .table import Table

SIZES = (2500, 5000, 10_000)


def write_simulated(specimens: int, path: str) -> None:
    landmarks = simulate(specimens, 100, seed=1).landmarks
    columns = [f"{axis}{number}" for number in range(1, 101) for axis in "xyz"]
    table = pd.DataFrame(landmarks.values.reshape(specimens, -1), columns=columns)
    covariates = pd.DataFrame({name: landmarks[name] for name in ("age", "sex")})
    table = covariates.join(table).set_axis(np.arange(specimens) + 1)
    table.to_csv(path, index_label="specimen", float_format="%.6g")


def sweep_costs() -> None:
    table = Table("Specimens", "CPU milliseconds a sweep", "Microseconds for each")
    for specimens in SIZES:
        model = shape_regression.build(*simulate(specimens, 100, seed=1)[:2])
        [step] = sz.steps.TunedStep(model.free_RVs, model=model).methods
        with threadpool_limits(1):
            step.advance(3, False)
            started = time.process_time()
            step.advance(20, False)
        cost = (time.process_time() - started) / 20
        table.row(f"{specimens:,}", f"{1e3 * cost:.1f}", f"{1e6 * cost / specimens:.1f}")


def main() -> None:
    sweep_costs()
    print()
    brains = ["regress", str(sz.data.example_path("brains")), "--formula", "age + sex"]
    commands = {"the brains, cold caches": brains, "the brains": brains}
    with tempfile.TemporaryDirectory() as folder:
        for specimens in SIZES:
            write_simulated(specimens, path := f"{folder}/{specimens}.csv")
            commands[f"{specimens:,} simulated specimens"] = ["regress", path, *brains[2:]]
        time_commands(commands, folder)


if __name__ == "__main__":
    main()
