"""The sheets that explain a workbook's clusters."""

import math
from unicodedata import east_asian_width

import numpy as np
import polars as pl

from slashclust.report.descriptions import description
from slashclust.report.findings import Findings
from slashclust.report.profile import Measure, Profile
from slashclust.tables.files import Sheet
from slashclust.tables.frames import distinct_names

_EXAMPLES, _MOST_CHARACTERS = 3, 160
_MOST_NAME = 1000  # characters, so that a level that is a whole document still fits a cell
_PADDING = "_)_)"  # blank space after a number, which would otherwise touch the text beside it
_ABOVE, _BELOW = np.array([240, 120, 30]), np.array([59, 130, 230])


def sheets_of(found: Findings) -> list[Sheet]:
    """The summary; and if there are columns, keywords or genes to compare clusters on, the profile and its drivers."""
    profile = found.profile(found.answer, of_all_rows=True)
    if not profile.measures or len(found.answer) < 2:
        return [_summary(found)]
    drivers = pl.DataFrame(profile.drivers, ["column", "variation explained by the clusters"], orient="row")
    name, share = drivers.columns
    fills = {share: [_fill(value) for value in drivers[share]]}
    return [
        _summary(found),
        _profile(found, profile),
        Sheet("Drivers", drivers, {share: "0%"}, {name: 40, share: 20}, fills),
    ]


def _summary(found: Findings) -> Sheet:
    frame = description(found)
    keywords = "marker genes" if found.has_genes else "keywords"
    frame = frame.with_columns(
        pl.col("keywords").list.join(", ").alias(keywords),
        pl.col("traits").list.head(4).list.join("\n").alias("against the other rows"),
        pl.Series("examples", _example_texts(found), pl.String),
        pl.Series("most common class", _commonest_classes(found), pl.String),
    ).rename({"precision": "rule's precision", "recall": "rule's recall", "radius_km": "90% within (km)"}, strict=False)
    widths = {
        "name": 38,
        "rule": 42,
        keywords: 34,
        "against the other rows": 56,
        "most common class": 28,
        "examples": 90,
    }
    formats = {"size": "#,##0", "share": "0.0%", "stability": "0.00", "latitude": "0.000", "longitude": "0.000"}
    formats |= {"90% within (km)": "#,##0.0", "rule's precision": "0%", "rule's recall": "0%"}
    order = ["cluster", "name", *list(formats)[:6], "rule", *list(formats)[6:], *list(widths)[2:]]
    kept = [name for name in order if name in frame and (name not in widths or name == "name" or any(frame[name]))]
    frame = frame[kept].with_columns(pl.selectors.string().str.head(4 * _MOST_NAME))
    if outliers := len(found.clustering.outliers):
        last = {"cluster": [-1], "name": ["outlier"], "size": [outliers], "share": [outliers / len(found.dataset)]}
        frame = pl.concat([frame, pl.DataFrame(last)], how="diagonal_relaxed")
    widths |= {"rule's precision": 11, "rule's recall": 11}
    padded = {name: form + _PADDING for name, form in (formats | {"cluster": "0"}).items()}
    return Sheet("Summary", frame, padded, widths, frozen_columns=2)


def _example_texts(found: Findings) -> list[str]:
    """From the longest column of text, as it was written."""
    texts = [found.dataset.cells[column.name].cast(pl.String) for column in found.variables.texts]
    if not texts:
        return [""] * len(found.answer)
    longest = max(texts, key=lambda column: column.str.len_bytes().sum())

    def line(text: str) -> str:
        text = " ".join(text.split())
        widths = np.cumsum([1 + (east_asian_width(character) in "WF") for character in text[:_MOST_CHARACTERS]])
        most = int((widths <= _MOST_CHARACTERS).sum())
        return f"• {text[:most]}…" if len(text) > most else f"• {text}"

    return ["\n".join(map(line, longest.gather(rows).drop_nulls()[:_EXAMPLES])) for rows in found.examples]


def _commonest_classes(found: Findings) -> list[str]:
    if found.dataset.truth is None:
        return [""] * len(found.answer)
    commonest = {label: (name, count) for label, name, count in found.class_counts(found.answer).reverse().iter_rows()}
    return [
        f"{commonest[label][0]} ({commonest[label][1] / size:.0%})" if label in commonest else ""
        for label, size in enumerate(found.answer.sizes)
    ]


def _profile(found: Findings, profile: Profile) -> Sheet:
    answer, characters = found.answer, found.characters(found.answer)
    headings = distinct_names(["cluster", "name", "size", *(one.heading[:_MOST_NAME] for one in profile.measures)])
    columns = [
        pl.Series([None, *answer.ids.tolist()]),
        pl.Series(["All rows", *(character.name[:_MOST_NAME] for character in characters)]),
        pl.Series([len(found.dataset), *answer.sizes.tolist()]),
    ]
    formats, widths, fills = {"cluster": "0" + _PADDING, "size": "#,##0"}, {"name": 46}, {}
    for heading, measure in zip(headings[3:], profile.measures, strict=True):
        values = [float(measure.overall), *measure.values.tolist()]
        is_number = measure.scalar is None or measure.scalar.kind in ("number", "year")
        columns.append(pl.Series(values if is_number else map(measure.text, values)))
        formats[heading], fills[heading] = _number_format(measure), [None, *map(_fill, measure.heats)]
        widths[heading] = min(36, max(11, 4 + max(map(len, heading.split() or [""]))))
    frame = pl.DataFrame(dict(zip(headings, columns, strict=True)))
    return Sheet("Profile", frame, formats, widths, fills, frozen_columns=2)


def _number_format(measure: Measure) -> str:
    if measure.scalar is None:
        return "0%"
    size = np.nanmax(np.abs(measure.values), initial=0) or 1
    if not 1e-4 < size < 1e12:
        return "0.00E+00"
    decimals = max(0, 2 - math.floor(math.log10(size)))
    return "0" if measure.scalar.kind == "year" else f"#,##0.{'0' * decimals}".rstrip(".")


def _fill(heat: float) -> str | None:
    """As in the report: orange above all rows, and blue below. There are few shades, since each is a cell style."""
    depth = 0.6 * round(8 * abs(heat)) / 8
    parts = 255 + depth * ((_ABOVE if heat > 0 else _BELOW) - 255)
    return "#" + bytes(parts.round().astype(np.uint8)).hex() if depth else None
