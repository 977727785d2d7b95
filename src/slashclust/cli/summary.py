"""The facts about a run, in lines of text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from slashclust.cli.facts import Facts
from slashclust.tables.notes import counted

_CLUSTERS_SHOWN = 12
_MOST_NAMED = 24  # columns on a line


def input_lines(facts: Facts) -> Iterator[str]:
    yield f"{facts['input']}: {counted(facts['rows'], 'row')}, {counted(facts['width'], 'column')}"
    yield from note_lines(facts)
    groups = defaultdict(list, {"not clustered": facts["beside"]} if facts["beside"] else {})
    for column in facts["columns"]:
        gaps = f" ({column['missing']:,} missing)" if column["missing"] else ""
        groups[column["read_as"]].append(column["name"] + gaps)
    width = min(26, max(map(len, groups), default=0) + 1)
    for how in sorted(groups, key=lambda how: (how.startswith("left out"), how)):
        names = groups[how]
        if len(names) > _MOST_NAMED:
            names = [*names[:4], f"... {names[-1]} ({len(names):,} columns)"]
        yield f"  {how + ':':<{width}} {', '.join(names)}"


def note_lines(facts: Facts) -> Iterator[str]:
    return (f"  note: {note}" for note in facts["notes"])


def count_line(facts: Facts) -> str:
    return f"{counted(facts['n_clusters'], 'cluster')} and {counted(facts['outliers'], 'outlier')}"


def fit_lines(facts: Facts) -> Iterator[str]:
    yield from input_lines(facts)
    chosen = "".join(f", {name} {value:.4g}" for name, value in facts["parameters"].items())
    method = f"method {facts['method']}, {facts['metric']}{chosen}"
    yield f"{count_line(facts)} in {facts['seconds']['fit']:.1f} s ({method})"
    yield from cluster_lines(facts)
    if before := facts.get("started_from"):
        clusters = counted(before["n_clusters"], "cluster")
        yield f"Started from {clusters}; ARI between then and now is {before['ari']:.3f}"
    yield from closing_lines(facts)


def cluster_lines(facts: Facts, most: int | None = _CLUSTERS_SHOWN) -> Iterator[str]:
    clusters = zip_longest(facts["sizes"], facts.get("stability", []), facts.get("names", []))
    rows = [
        (str(label), f"{size:,}", "" if stability is None else f"{stability:.2f}", name or "")
        for label, (size, stability, name) in enumerate(clusters)
        if size
    ]
    yield from _table(("cluster", "rows", "stability", "name"), rows[:most])
    if rest := len(rows) - len(rows[:most]):
        yield f"  and {rest:,} more"


def prediction_lines(facts: Facts) -> Iterator[str]:
    yield f"{facts['input']}: {counted(facts['rows'], 'row')}, with {count_line(facts)}"
    yield from note_lines(facts)
    if "changes" in facts:
        yield from _change_lines(facts["changes"])
    else:
        yield from cluster_lines(facts)
    yield from closing_lines(facts)


def _change_lines(changes: list[Facts]) -> Iterator[str]:
    """Each cluster's share at the fit and now. Of many, those that changed most."""
    *clusters, outliers = changes
    known, new = ([change for change in clusters if change["is_new"] == is_new] for is_new in (False, True))
    most_changed = sorted(known, key=lambda change: -abs(change["share_now"] - change["share_then"]))
    shown = [*sorted(most_changed[:_CLUSTERS_SHOWN], key=lambda change: change["cluster"]), *new[:_CLUSTERS_SHOWN]]
    rows = [
        (
            "new" if change["is_new"] else str(change["cluster"]),
            f"{change['rows_now']:,}",
            "" if change["is_new"] else f"{change['share_then']:.1%}",
            f"{change['share_now']:.1%}",
            change["name"] or (_like(change["examples"]) if change["is_new"] else ""),
        )
        for change in [*shown, outliers | {"name": "other outliers" if new else "outliers"}]
    ]
    yield from _table(("cluster", "rows", "then", "now", "name"), rows)
    if rest := len(known[_CLUSTERS_SHOWN:]):
        yield f"  and {rest:,} more that changed less"
    if new:
        total = counted(sum(change["rows_now"] for change in new), "row")
        yield f"{counted(len(new), 'new cluster')}, of {total} that the output labels as outliers or a near cluster"


def _like(rows: list[int]) -> str:
    return f"such as data rows {', '.join(str(row + 1) for row in rows[:3])}"


def closing_lines(facts: Facts) -> Iterator[str]:
    if "scores" in facts:
        yield score_line(facts)
    yield from facts.get("advice", [])
    if facts.get("written"):
        yield f"Wrote {', '.join(facts['written'])}"


def score_line(facts: Facts) -> str:
    line = "Against {truth}: ARI {ari:.3f}, NMI {nmi:.3f}, purity {purity:.3f}, "
    line += "BCubed F1 {bcubed_f1:.3f} (precision {bcubed_precision:.3f}, recall {bcubed_recall:.3f})"
    return line.format(truth=facts["truth"], **facts["scores"])


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Aligned columns of numbers, and a last one of names. Empty columns are left out."""
    columns = [[heading, *cells] for heading, *cells in zip(headings, *rows, strict=True) if any(cells)]
    widths = [0 if column[0] == headings[-1] else max(map(len, column)) for column in columns]
    for cells in zip(*columns, strict=True):
        yield "  " + "  ".join(map(str.rjust, cells, widths, strict=True)).rstrip()
