"""How the time to read, model, predict and write a table grows with its columns.

python benchmarks/wide_tables.py [--rows 300] [--columns 500] [--kinds integers categories text]

Each kind is timed at this many columns and at ten times as many. The target is at most 13 times the time.
"""

import argparse
import itertools
import string
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from slashclust.tables import Table, files

WORDS = np.array(["late", "broken", "refund", "quick", "lovely", "price", "offer", "cheap"])
KINDS = {
    "integers": lambda random, rows: random.integers(random.choice([2, 5, 100]), size=rows),
    "fractions": lambda random, rows: random.normal(size=rows).round(4) * random.choice([1, 1024]),
    "categories": lambda random, rows: random.choice(WORDS[:3], rows),
    "text": lambda random, rows: [" ".join(words) for words in random.choice(WORDS, (rows, 5))],
}
STEPS = ("read", "model", "predict", "write")


def seconds(kind: str, rows: int, columns: int, folder: Path, clock) -> np.ndarray:
    random = np.random.default_rng(0)
    # Names without digits, since numbered columns take a shorter way.
    names = ("q" + "".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=4))
    pl.DataFrame({name: KINDS[kind](random, rows) for name in itertools.islice(names, columns)}).write_csv(
        folder / "a.csv"
    )
    marks = [clock()]
    source = files.read(folder / "a.csv", files.ReadOptions())
    marks.append(clock())
    table = Table(source.frame)
    marks.append(clock())
    table.summary()
    table.model.transform(source.frame)
    marks.append(clock())
    files.write(source, {"cluster": np.zeros(rows, int)}, folder / "a.parquet", columns=table.model.columns)
    return np.diff([*marks, clock()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--columns", type=int, default=500, help="text takes a tenth as many")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    print("| Kind | Columns | " + " | ".join(STEPS) + " | Total (s) | Ratio |\n" + "|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            few = options.columns // (10 if kind == "text" else 1)
            seconds(kind, options.rows, 10, Path(folder), clock)  # imports
            times = {count: seconds(kind, options.rows, count, Path(folder), clock) for count in (few, 10 * few)}
            for count, steps in times.items():
                cells = " | ".join(f"{step:.2f}" for step in (*steps, steps.sum()))
                print(f"| {kind} | {count:,} | {cells} | {steps.sum() / times[few].sum():.1f} |", flush=True)


if __name__ == "__main__":
    main()
