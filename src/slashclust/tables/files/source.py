"""What every reader takes and gives."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. Each None is worked out from the file."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None  # counting from 1; 0 if there is no header
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    array: str | None = None


@dataclass(frozen=True)
class Source:
    """An input's rows, with their values as they were."""

    frame: pl.DataFrame  # a table, or what an array file holds for each row besides its coordinates
    matrix: Any = None  # an array file's coordinates
    notes: list[str] = field(default_factory=list)  # what the reader decided, for the summary
    untyped: frozenset[str] = frozenset()  # text columns in which the file could not mark numbers as numbers
    decimal: str | None = None  # the decimal mark that the format suggests
    image_shape: tuple[int, ...] | None = None
    records: list[dict[str, Any]] | None = None  # of a JSON file, which need not share their keys or types
    annotated: Any = None  # the AnnData of an .h5ad file
    genes: list[str] | None = None  # the names of the matrix's columns, if it is cells by genes
    metric: str = "auto"  # that the file says its matrix is meant for

    def __len__(self) -> int:
        return len(self.frame) if self.matrix is None else self.matrix.shape[0]

    def take(self, kept: np.ndarray) -> Source:
        """The rows for which `kept` is true."""
        rows = np.flatnonzero(kept)
        matrix = self.matrix.tocsr() if hasattr(self.matrix, "tocsr") else self.matrix
        return replace(
            self,
            frame=self.frame[rows] if self.frame.width else self.frame,
            matrix=None if matrix is None else matrix[rows],
            records=self.records and [self.records[row] for row in rows],
            annotated=None if self.annotated is None else self.annotated[rows].copy(),
        )
