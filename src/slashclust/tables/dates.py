"""The one parser of dates, times and durations that are written as text."""

from functools import cached_property

import polars as pl

DAY = 86_400_000  # milliseconds
SERIAL_OF_1970 = 25569  # in a spreadsheet's count of days

_TIME = (
    r"(?:^|[ t])(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<zone_sign>[+-])(?<zone>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* "
# Each format has the shape that it applies to, once every separator is a hyphen. "{}" is the day and month.
_FORMATS = {
    r"^\d{4}-\d\d?-\d\d?$": "%Y-%m-%d",
    r"^\d\d?-\d\d?-\d{4}$": "{}-%Y",
    r"^\d\d?-\d\d?-\d\d$": "{}-%y",
    r"^\d\d?-[a-z]+-\d{4}$": "%d-%B-%Y",
    r"^\d\d?-[a-z]+-\d\d$": "%d-%B-%y",
    r"^[a-z]+-\d\d?-\d{4}$": "%B-%d-%Y",
    r"^(?:19|20)\d{6}$": "%Y%m%d",
}
_ORDERS = {"dmy": "%d-%m", "mdy": "%m-%d"}
_DURATIONS = (
    r"^(?<minus>-)?p(?:(?<day>\d+)d|t|(?<day_too>\d+)dt)(?:(?<hour>\d+)h)?(?:(?<minute>\d+)m)?"
    r"(?:(?<second>\d+(?:\.\d+)?)s)?$",  # ISO 8601
    r"^(?<day>-?\d+) days?,? \+?(?<hour>\d+):(?<minute>\d\d):(?<second>\d\d(?:\.\d+)?)$",  # pandas
)


def _part(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)


class Dates:
    """A column of `words`, taken apart as dates."""

    def __init__(self, text: pl.Series) -> None:
        self._text = text
        date = text.str.replace(_TIME, "").str.replace(_WEEKDAY, "").str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        date = date.str.replace(r"\bsept\b", "sep").str.replace_all(r"[-./, 年月日]+", "-").str.strip_chars("-")
        date = date.str.replace(r"^(\d{4}-\d\d)$", "$1-01").str.replace(r"^([a-z]+-\d{4})$", "1-$1")
        has_order = date.str.contains(r"^\d\d?-\d\d?-").any()
        day_first = _whole_days(date, "dmy")
        self._days = {"dmy": day_first, "mdy": _whole_days(date, "mdy") if has_order else day_first}

    @cached_property
    def doubtful(self) -> pl.Series:
        """Which cells are another day under each order."""
        return (self._days["dmy"] != self._days["mdy"]).fill_null(False)

    @cached_property
    def order(self) -> str | None:
        """The order of day and month that the cells prove."""
        if lead := self._days["dmy"].count() - self._days["mdy"].count():
            return "dmy" if lead > 0 else "mdy"
        doubtful = self._text.filter(self.doubtful)
        return "dmy" if len(doubtful) and doubtful.str.contains(r"^\d+\.\d+\.").all() else None  # dots are never mdy

    def calendar_days(self, order: str | None) -> pl.Series:
        """Days since 1970 by the calendar of each cell's own time zone, or null."""
        return self._days[order or "dmy"].alias(self._text.name)

    def days(self, order: str | None) -> pl.Series:
        """Days since 1970 in UTC, to the millisecond, or null."""
        hour = (
            pl.when(pl.col("half").is_null())
            .then(_part("hour"))
            .otherwise(_part("hour") % 12 + 12 * (pl.col("half") == "pm"))
        )
        zone = (60 * _part("zone") + _part("zone_minute")) * pl.when(pl.col("zone_sign") == "-").then(-1).otherwise(1)
        thousandths = (pl.col("fraction") + "00").str.head(3).cast(pl.Int64, strict=False).fill_null(0)
        time = (60 * (60 * hour + _part("minute") - zone) + _part("second")) * 1000 + thousandths
        times = self._text.str.extract_groups(_TIME).struct.unnest().select(time).to_series()
        return (self.calendar_days(order) * DAY + times) / DAY


def _whole_days(date: pl.Series, order: str) -> pl.Series:
    cell = pl.first()
    readings = [
        pl.when(cell.str.contains(shape)).then(cell).str.to_date(form.format(_ORDERS[order]), strict=False)
        for shape, form in _FORMATS.items()
    ]
    alone = pl.when(cell == "").then(0)  # a time of day with no date
    return date.to_frame().select(pl.coalesce(pl.coalesce(readings).cast(pl.Int64), alone)).to_series()


def seconds(text: pl.Series) -> pl.Series | None:
    """`words` such as "pt1h30m" or "2 days 01:30:00" as seconds, if all of them are durations."""
    for pattern in _DURATIONS:
        if text.count() and text.str.contains(pattern).all() and text.str.contains(r"\d").all():
            parts = text.str.extract_groups(pattern).struct.unnest()
            lengths = {"day": 86_400, "day_too": 86_400, "hour": 3600, "minute": 60, "second": 1}
            micro = pl.sum_horizontal(
                (pl.col(name).cast(pl.Float64, strict=False) * length * 1e6).round()
                for name, length in lengths.items()
                if name in parts.columns
            )
            sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1) if "minus" in parts.columns else 1
            return (parts.select(micro * sign).to_series() / 1e6).set(text.is_null(), None).alias(text.name)
    return None
