"""From format 1 to format 2: `AutoCluster`."""

from slashclust.storage.upgrades.nodes import Step, record

STEPS: dict[str, Step] = {
    "AutoCluster": lambda fields: record(  # a bridge, until the result class lands
        "AutoCluster",
        **{
            name: node for name, node in fields.items() if name[-1] == "_" and name not in ("metric_", "n_features_in_")
        },
    )
}
