"""What the studies beside this file share: their arguments and their colours."""

import argparse
from pathlib import Path

import matplotlib as mpl
import numpy as np


def arguments(description: str, picture: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the files named above")
    parser.add_argument("--picture", type=Path, default=picture, help="where to draw (default: %(default)s)")
    return parser.parse_args()


def colours(labels: np.ndarray) -> np.ndarray:
    """A colour for each row. Noise is light grey."""
    palette = np.array(mpl.colormaps["tab20"].colors)[[0, 2, 4, 6, 8, 10, 12, 16, 18, 1, 3, 5, 7, 9, 11, 13, 17, 19]]
    return np.where(labels[:, None] < 0, 0.88, palette[labels % len(palette)])
