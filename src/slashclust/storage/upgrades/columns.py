"""From format 1 to format 2: a table's columns."""

from slashclust.storage.upgrades.nodes import Fields, Step, record


def _column_model(fields: Fields) -> Fields:
    coordinates = record("coordinates", **{name: fields[name] for name in ("encoders", "weights", "width")})
    return record("column model", columns=fields["columns"], coordinates=coordinates, missing=fields["missing"])


STEPS: dict[str, Step] = {"column model": _column_model}
