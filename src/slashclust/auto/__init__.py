"""AutoCluster: shared-neighbour links, a scale chosen from the data, and only the boundaries that are real."""

from typing import TYPE_CHECKING, Any

__all__ = ["AutoCluster"]

if TYPE_CHECKING:
    from slashclust.auto.estimator import AutoCluster
else:

    def __getattr__(name: str) -> Any:
        """Only the estimator needs scikit-learn, so it is imported on first use."""
        if name != "AutoCluster":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from slashclust.auto.estimator import AutoCluster

        return AutoCluster
