"""What a file's name says about its format and compression."""

import bz2
import gzip
import lzma
from pathlib import Path
from typing import Any

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".txt": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".npy": "npy",
    ".npz": "npz",
    ".h5ad": "h5ad",
    ".h5": "h5",
    ".mtx": "mtx",
    **dict.fromkeys((".xlsm", ".xlsb", ".xls", ".ods"), "sheet"),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db", ".duckdb", ".ddb"), "database"),
}
COMPRESSORS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


def format_of(path: Path) -> tuple[str | None, str]:
    """The format that a name implies, if any, and the suffix of its compression or else ""."""
    suffix = path.suffix.lower()
    if suffix in (*COMPRESSORS, ".zip"):
        return FORMATS.get(Path(path.stem).suffix.lower()), suffix
    return FORMATS.get(suffix), ""
