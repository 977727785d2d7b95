"""The command on tables: what reading and writing add to a fit, and how well raw files are clustered.

With a data folder that holds penguins_raw.csv, mushrooms.csv and banking77.csv.gz, it also clusters those.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import polars as pl
from harness import Table, load, measure, options

RAW_FILES = {"penguins_raw.csv": "Species", "mushrooms.csv": "type", "banking77.csv.gz": "label"}


def command(*arguments: object) -> str:
    line = [sys.executable, "-m", "slashclust", *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def summary(*arguments: object) -> dict:
    return json.loads(command("cluster", *arguments, "--json"))


def overhead(name: str, data: Path | None, repeats: int, scratch: Path) -> None:
    X = load(name, data).X
    table = Table(
        f"Parquet to Parquet, {name}, medians", "layout", "read s", "fit s", "write s", "added to fit", "report s"
    )
    for layout, frame in {"one column each": pl.DataFrame(X), "one list column": pl.DataFrame({"vector": X})}.items():
        frame.write_parquet(scratch / "in.parquet")
        files = scratch / "in.parquet", "-o", scratch / "out.parquet", "--report", scratch / "report.html"
        runs = [summary(*files)["seconds"] for _ in range(repeats)]
        read, fit, write, report = (median(run[step] for run in runs) for step in ("read", "fit", "write", "report"))
        table.add(layout, read, fit, write, f"{(read + write) / fit:.0%}", report)


def quality(data: Path, embed: str | None, scratch: Path) -> None:
    table = Table("Raw files, with no option but --truth", "file", "clusters", "outliers", "purity", "ARI", "NMI")
    runs = [(name, "--truth", truth) for name, truth in RAW_FILES.items()]
    for name, *wishes in runs + ([(*runs[-1], "--embed", embed)] if embed else []):
        facts = summary(data / name, *wishes, "-o", scratch / "out.csv")
        scores = map(facts["scores"].get, ("purity", "ari", "nmi"))
        table.add(" ".join([name, *wishes[2:3]]), facts["n_clusters"], facts["outliers"], *scores)


def main() -> None:
    parser = options(__doc__, ["1000000x128"])
    parser.add_argument("--embed", metavar="MODEL", help="also cluster the text with this model")
    arguments = parser.parse_args()
    print(f"--help: {measure(lambda: command('--help'), arguments.repeats).seconds:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.data:
            quality(arguments.data, arguments.embed, Path(scratch))
        for name in arguments.sets:
            overhead(name, arguments.data, arguments.repeats, Path(scratch))


if __name__ == "__main__":
    main()
