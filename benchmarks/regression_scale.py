"""The command's time and memory to an answer, as specimens grow in number."""

import tempfile

import numpy as np
import pandas as pd

import shapezoo as sz

from .commands import time_commands
from .landmark_sets import simulate


def write_simulated(specimens: int, path: str) -> None:
    landmarks = simulate(specimens, 100, seed=1).landmarks
    columns = [f"{axis}{number}" for number in range(1, 101) for axis in "xyz"]
    table = pd.DataFrame(landmarks.values.reshape(specimens, -1), columns=columns)
    covariates = pd.DataFrame({name: landmarks[name] for name in ("age", "sex")})
    table = covariates.join(table).set_axis(np.arange(specimens) + 1)
    table.to_csv(path, index_label="specimen", float_format="%.6g")


def main() -> None:
    brains = ["regress", str(sz.data.example_path("brains")), "--formula", "age + sex"]
    commands = {"the brains, cold caches": brains, "the brains": brains}
    with tempfile.TemporaryDirectory() as folder:
        for specimens in (2500, 5000, 10_000):
            write_simulated(specimens, path := f"{folder}/{specimens}.csv")
            commands[f"{specimens:,} simulated specimens"] = ["regress", path, *brains[2:]]
        time_commands(commands, folder)


if __name__ == "__main__":
    main()
