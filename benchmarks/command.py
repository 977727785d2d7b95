"""How long the command takes on a small table, from start to exit, beside another checkout.

    python benchmarks/command.py OTHER_CHECKOUT
    python benchmarks/command.py OTHER_CHECKOUT --jobs first --repeats 1

Each checkout is copied and byte-compiled, as an install would leave it, and runs on this environment's libraries.
A first run starts with no compiled kernel. Runs of the checkouts alternate, and the median counts.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
OUTPUTS = {"": ["-o", "out.csv"], ", with a report": ["-o", "out.csv", "--report", "report.html"]}


def install(checkout: Path, folder: Path) -> Path:
    shutil.copytree(checkout / "src", folder, ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(folder, quiet=1)
    return folder


def seconds(package: Path, arguments: list[str], *, is_first: bool) -> float:
    cache = package / "kernels"
    if is_first:
        shutil.rmtree(cache, ignore_errors=True)
    environment = os.environ | {"PYTHONPATH": str(package), "NUMBA_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    line = [sys.executable, "-m", "slashclust", *arguments]
    subprocess.run(line, cwd=package.parent, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path, nargs="?", help="a checkout to compare with")
    parser.add_argument("--input", type=Path, default=ROOT / "examples" / "customers.csv")
    parser.add_argument("--jobs", nargs="+", choices=["first", "warm"], default=["first", "warm"])
    parser.add_argument("--repeats", type=int, help="runs of each; default: 1 first run and 5 warm ones")
    options = parser.parse_args()

    checkouts = [ROOT, *filter(None, [options.other])]
    headings = ["job", "this checkout s", *(["other s", "share"] if options.other else [])]
    print("|", " | ".join(headings), "|\n|" + "---|" * len(headings))
    with tempfile.TemporaryDirectory() as scratch:
        packages = [install(checkout, Path(scratch, str(place))) for place, checkout in enumerate(checkouts)]
        command = ["cluster", str(options.input.resolve())]
        if "first" not in options.jobs:
            for package in packages:
                seconds(package, [*command, *OUTPUTS[", with a report"]], is_first=True)
        for job in sorted(options.jobs):
            for name, outputs in OUTPUTS.items():
                runs = [
                    [seconds(package, command + outputs, is_first=job == "first") for package in packages]
                    for _ in range(options.repeats or (1 if job == "first" else 5))
                ]
                times = [median(column) for column in zip(*runs, strict=True)]
                cells = [f"{taken:.2f}" for taken in times] + [f"{times[0] / other:.0%}" for other in times[1:]]
                print(f"| {job} run{name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
