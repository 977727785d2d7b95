"""From format 1 to format 2: a table's columns.

Format 1 kept no unit, currency or gap words. Their defaults leave each to the table at hand, as it did.
"""

from slashclust.storage.upgrades.nodes import Fields, Step, record


def _column_model(fields: Fields) -> Fields:
    # A column now knows its own levels, and whether a language model takes its text untouched.
    added: dict[str, Fields] = {}
    for encoder in fields["encoders"]:
        if encoder["record"] == "levels":
            added[encoder["fields"]["names"][0]] = {"levels": encoder["fields"]["levels"]}
        elif encoder["record"] == "embedded":
            added[encoder["fields"]["names"][0]] = {"spelling": "verbatim"}
    columns = [node | {"fields": node["fields"] | added.get(node["fields"]["name"], {})} for node in fields["columns"]]
    coordinates = record("coordinates", **{name: fields[name] for name in ("encoders", "weights", "width")})
    return record("column model", columns=columns, coordinates=coordinates, missing=fields["missing"])


STEPS: dict[str, Step] = {"column model": _column_model}
