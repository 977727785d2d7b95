"""The colours of clusters, in the report and in plots."""

import colorsys

OUTLIER_COLOUR = "#a9afb9"
_FIRST = ("#3b6fd4", "#ee8a1d", "#2fa45c", "#dd4452", "#8b5cd0", "#17a9bd", "#e368b2", "#9b6a45", "#a3b019", "#44587a")


def colour(cluster: int) -> str:
    """A cluster's colour, unlike those of the few ids before it."""
    if cluster < len(_FIRST):
        return OUTLIER_COLOUR if cluster < 0 else _FIRST[cluster]
    parts = colorsys.hls_to_rgb(cluster * 0.381966 % 1, (0.42, 0.62, 0.52)[cluster % 3], 0.62)
    return "#" + bytes(round(255 * part) for part in parts).hex()
