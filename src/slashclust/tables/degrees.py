"""A table's latitude and longitude as they are, for the haversine metric."""

from dataclasses import replace

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.validate import Matrix
from slashclust.tables import ColumnModel, Table
from slashclust.tables.coordinates.model import Coordinates
from slashclust.tables.coordinates.places import find_place
from slashclust.tables.coordinates.scalars import Block


def as_degrees(table: Table) -> tuple[Matrix, ColumnModel]:
    """The table's place, known by its columns' names or as its only two numbers, and a model that reads only those."""
    numbers = [column.name for column in table.model.features if column.kind == "number"]
    names = find_place(table.values) or tuple(numbers)
    if len(names) != 2:
        raise InputError("haversine needs columns named latitude and longitude, or just two columns of numbers")
    for name in names:
        if len(gaps := table.values[name].is_null().arg_true()):
            raise InputError(f"column {name!r}, data row {gaps[0] + 1}: haversine needs a place for every row")
    middle = np.array([table.values[name].median() for name in names], float)
    coordinates = Coordinates((Block(names, middle),), None, 2)
    columns = tuple(
        replace(column, left_out="" if column.name in names else column.left_out or "not the place")
        for column in table.model.columns
    )
    return coordinates.encode(table.values), replace(table.model, columns=columns, coordinates=coordinates)
