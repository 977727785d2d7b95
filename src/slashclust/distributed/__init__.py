"""AutoCluster and the neighbour graph on Dask.

Rows are shuffled into overlapping ranges of a fitted curve, and each range runs the in-memory stages on its own rows.
"""

from slashclust.core.extras import require

for _module in ("dask.array", "dask.dataframe", "distributed"):
    require(_module, "dask", "running on Dask")
