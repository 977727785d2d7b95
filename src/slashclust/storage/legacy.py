"""TEMPORARY: keeps the classes that do not yet declare themselves saving. Delete your lines when they do."""

NAMES = {
    "tables.values:Column": "column",
    #
    "tables.coordinates.model:ColumnModel": "column model",
    "tables.coordinates.scalars:Block": "block",
    "tables.coordinates.scalars:Scaled": "scaled",
    "tables.coordinates.terms:Levels": "levels",
    "tables.coordinates.terms:Terms": "terms",
    "tables.coordinates.terms:Embedded": "embedded",
}
