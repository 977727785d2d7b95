"""Dask's way to hold rows in parts, search them and exchange their borders. Nothing here knows of clustering.

Rows are shuffled into overlapping ranges of a fitted curve, and each range is one part.
"""

from slashclust.core.extras import require

for _module in ("dask.array", "dask.dataframe", "distributed"):
    require(_module, "dask", "running on Dask")
