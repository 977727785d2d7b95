"""Time slashclust and its peers side by side, and print Markdown tables.

    python benchmarks/run.py DATA_FOLDER                      every job but "million"
    python benchmarks/run.py DATA_FOLDER --jobs knn --sets mnist 50000x64
    python benchmarks/run.py --jobs sizes --rows 1000000 --plot sizes.png

The peers come from: pip install ".[bench]"
"""

import os
import platform
import warnings
from importlib.metadata import version
from pathlib import Path

import harness
from against_peers import command, fits, knn, million, predict, startup
from contenders import METHODS
from inner_loops import kernels
from llvmlite.binding import get_host_cpu_name
from sweeps import scaling, sizes, threads, widths

JOBS = {
    job.__name__: job
    for job in (fits, knn, predict, command, startup, sizes, widths, scaling, threads, kernels, million)
}


def main() -> None:
    parser = harness.options(__doc__)
    parser.epilog = "jobs:\n" + "\n".join(f"  {name:9}{job.__doc__}" for name, job in JOBS.items())
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS)[:-1], metavar="JOB")
    parser.add_argument("--methods", nargs="+", choices=METHODS, help="time only these of our methods")
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="time only slashclust")
    parser.add_argument("--rows", type=int, default=100_000, help="the most rows in the sizes and scaling jobs")
    parser.add_argument("--plot", type=Path, help="where the sizes job draws time against rows")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    peers = ["evoc", "fast_hdbscan", "pynndescent", "faiss-cpu"] if options.peers else []
    packages = ", ".join(f"{name} {version(name)}" for name in ["numpy", "numba", "scikit-learn", *peers])
    print(f"{os.cpu_count()} cores ({get_host_cpu_name()}), Python {platform.python_version()}, {packages}")
    for name in options.jobs:
        JOBS[name](options)


if __name__ == "__main__":
    main()
