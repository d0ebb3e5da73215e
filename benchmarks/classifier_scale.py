"""The command's time and memory to an answer. Further arguments pick rows by number, from 1."""

import sys
import tempfile

import numpy as np
import pandas as pd
from scipy.special import expit

from .classifier_sets import Cases, real_cases
from .commands import time_commands


def simulated(cases: int, columns: int) -> Cases:
    """Two overlapping classes, with a curved boundary in the first three columns."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(cases, columns))
    chances = expit(1.5 * x[:, 0] + x[:, 1] ** 2 - 1 + np.sin(2 * x[:, 2]))
    return Cases(pd.DataFrame(x).add_prefix("x"), pd.Series(rng.random(cases) < chances))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def classify(name: str, cases: Cases) -> list[str]:
            table = cases.features.assign(label=cases.labels)
            table.to_csv(path := f"{folder}/{name}.csv", index=False, float_format="%.5g")
            return ["classify", path, "--label", "label"]

        commands = {
            "100 Pima women, cold caches": classify("pima", real_cases("pima", 100)),
            "100 Pima women": classify("pima", real_cases("pima", 100)),
            "67 digits, five sources": ["demo", "gp_classifier"],
            "300 breast tumours": classify("tumours", real_cases("breast_cancer", 300)),
            "60 simulated cases of 100,000 columns": classify("wide", simulated(60, 100_000)),
            "2,000 simulated cases": classify("long", simulated(2000, 7)),
        }
        chosen = [[*commands][int(number) - 1] for number in sys.argv[1:]] or commands
        time_commands({name: commands[name] for name in chosen}, folder)


if __name__ == "__main__":
    main()
