"""Reading what people type in cells: words, numbers, dates and lists. Each function takes a whole column."""

from collections.abc import Sequence

import polars as pl

from slashclust.core.errors import InputError

MISSING = ("", "na", "n/a", "n.a", "nan", "nat", "null", "<na>", "?", "-", "--", "\u2013", "\u2014", "\\n", "#n/a")
MOSTLY = 0.9  # the share of cells that must fit a kind for the rest to count as mistakes

_CURRENCY = r"(?:r\$|us\$|[$€£¥₹₩₽]|usd|eur|gbp|chf)"
_NUMBER = (
    r"^(?<open>\()?(?<sign>[-+])? ?(?<digits>\d[\d.,' ]*\d|\d|[.,]\d+)(?<power>e[-+]?\d+)?"
    r" ?(?<unit>[^\d\s().,:-][^\d()-]{0,7}[23]?)?(?<close>[-)])?$"
)
_WITH_POINT = r"^(?:[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3}|\d*)(?:\.\d+)?$"
_WITH_COMMA = r"^(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d*)(?:,\d+)?$"
_TIME = (
    r"(?:^|[ t])(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<zone>[+-]\d\d):?(?<zone_minute>\d\d)?)?$"
)
# Each format has the shape that it applies to, once every separator is a hyphen. "{}" is the day and month.
_DATE_FORMATS = {
    r"^\d{4}-\d\d?-\d\d?$": "%Y-%m-%d",
    r"^\d\d?-\d\d?-\d{4}$": "{}-%Y",
    r"^\d\d?-\d\d?-\d\d$": "{}-%y",
    r"^\d\d?-[a-z]+-\d{4}$": "%d-%B-%Y",
    r"^\d\d?-[a-z]+-\d\d$": "%d-%B-%y",
    r"^[a-z]+-\d\d?-\d{4}$": "%B-%d-%Y",
}
SERIAL_OF_1970 = 25569  # in a spreadsheet's count of days


def words(column: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    """Cells as text without what typing varies (case, spacing, a last period), and null where they mark a gap."""
    if column.dtype.is_float():
        column = column.cast(pl.String).str.strip_suffix(".0")
    tidied = _tidy(column.cast(pl.String))
    return tidied.set(tidied.is_in([*MISSING, *_tidy(pl.Series(missing, dtype=pl.String))]), None)


def _tidy(text: pl.Series) -> pl.Series:
    spaced = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s\x00]{2,}|[^\S ]|\x00", " ")
    return spaced.str.strip_chars().str.strip_chars_end(".")


def cell_error(column: pl.Series, wrong: pl.Series, problem: str) -> InputError:
    """An error about the first cell that is `wrong`."""
    row = wrong.fill_null(False).arg_true()[0]
    return InputError(f"column {column.name!r}, data row {row + 1}: {str(column[row])[:60]!r} {problem}")


def _number_parts(text: pl.Series) -> pl.DataFrame:
    plain = text.str.replace_many(["\u2212", "\u2013", "\u2019"], ["-", "-", "'"])
    if plain.str.extract(f"({_CURRENCY})").drop_nulls().n_unique() == 1:
        plain = plain.str.replace(f" ?{_CURRENCY} ?", "")
    return (
        plain.str.extract_groups(_NUMBER)
        .struct.unnest()
        .with_columns(
            point=pl.col("digits").str.contains(_WITH_POINT).fill_null(False),
            comma=pl.col("digits").str.contains(_WITH_COMMA).fill_null(False),
            unit=pl.col("unit").fill_null(""),
        )
    )


def _mark_shown(parts: pl.DataFrame) -> str | None:
    lead = int(parts["point"].sum()) - int(parts["comma"].sum())
    return None if lead == 0 else "." if lead > 0 else ","


def decimal_mark(text: pl.Series) -> str | None:
    """The decimal mark that a column of `words` proves it uses, if it is one of numbers."""
    parts = _number_parts(text.drop_nulls())
    return _mark_shown(parts) if (parts["point"] | parts["comma"]).sum() >= MOSTLY * len(parts) else None


def numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """`words` as numbers, or null. `decimal` settles a column such as 1,234 that could be read either way."""
    parts = _number_parts(text)
    mark = _mark_shown(parts) or decimal
    if mark is None:
        either = parts["point"] & parts["comma"] & parts["digits"].str.contains(",", literal=True)
        if either.any() and parts["point"].sum() >= MOSTLY * text.count():
            raise cell_error(
                text, either, "may have a decimal comma or a thousands comma; say --decimal , or --decimal ."
            )
    digits = pl.col("digits").str.replace_all("[.' ]" if mark == "," else "[,' ]", "").str.replace(",", ".")
    size = (digits + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
    negative = pl.col("sign").eq_missing("-") | pl.col("close").is_not_null()
    unit = parts.filter(pl.col("digits").is_not_null())["unit"].mode().min()
    valid = (
        pl.col("comma" if mark == "," else "point")
        & (pl.col("unit") == (unit or ""))
        & (pl.col("open").is_not_null() == pl.col("close").eq_missing(")"))
    )
    return parts.select(pl.when(valid).then(pl.when(negative).then(-size).otherwise(size)).alias(text.name)).to_series()


def days(text: pl.Series, order: str | None) -> tuple[pl.Series, str | None]:
    """`words` as days since 1970, or null, and the order of day and month. `order` settles dates such as 1/2/2024."""
    date = text.str.replace(_TIME, "").str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1").str.replace_all(r"[-./, ]+", "-")
    date = date.str.strip_chars("-").str.replace(r"^(\d{4}-\d\d)$", "$1-01").str.replace(r"^([a-z]+-\d{4})$", "1-$1")
    readings = {"dmy": _whole_days(date, "%d-%m"), "mdy": _whole_days(date, "%m-%d")}
    lead = readings["dmy"].count() - readings["mdy"].count()
    if lead:
        order = "dmy" if lead > 0 else "mdy"
    differ = readings["dmy"] != readings["mdy"]
    if order is None and differ.any() and readings["dmy"].count() >= MOSTLY * text.count():
        if not text.filter(differ).str.contains(r"^\d+\.\d+\.").all():  # with dots, the day always comes first
            raise cell_error(
                text, differ, "may have the day or the month first; say --date-order dmy or --date-order mdy"
            )
        order = "dmy"
    return (readings[order or "dmy"] + _day_fraction(text)).alias(text.name), order


def _whole_days(date: pl.Series, day_and_month: str) -> pl.Series:
    readings = [
        pl.when(pl.first().str.contains(shape)).then(pl.first()).str.to_date(form.format(day_and_month), strict=False)
        for shape, form in _DATE_FORMATS.items()
    ]
    alone = pl.when(pl.first() == "").then(0)  # a time of day with no date
    return date.to_frame().select(pl.coalesce(pl.coalesce(readings).cast(pl.Int32), alone).cast(pl.Float64)).to_series()


def _day_fraction(text: pl.Series) -> pl.Series:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    hour = (
        pl.when(pl.col("half").is_null())
        .then(part("hour"))
        .otherwise(part("hour") % 12 + 12 * (pl.col("half") == "pm"))
    )
    zone = part("zone") + part("zone").sign() * part("zone_minute") / 60
    hours = hour - zone + part("minute") / 60 + part("second") / 3600
    return text.str.extract_groups(_TIME).struct.unnest().select(hours / 24).to_series()


def items(text: pl.Series, separator: str) -> pl.Series:
    """`words` such as "a|b" or "['a', 'b']" as lists of words."""
    item = pl.element().str.strip_chars(" '\"")
    return text.str.strip_chars("[]{} ").str.split(separator).list.eval(item.filter(item != ""))
