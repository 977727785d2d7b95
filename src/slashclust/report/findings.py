"""All that can be said about a clustering. Each part is worked out when it is first asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.threads import using_threads
from slashclust.projection import positions
from slashclust.report.areas import Area, kilometres
from slashclust.report.data import ClusteredData
from slashclust.report.labelling import Labelling, Layer
from slashclust.report.names import Name, distinct, name_by_columns, name_by_words
from slashclust.report.phrases import phrase_marks
from slashclust.report.profile import Profile, column_profile, keyword_profile
from slashclust.report.rules import Rule, find_rules
from slashclust.report.sample import StratifiedSample, membership, places_by_cluster
from slashclust.report.traits import MOST_KEYWORDS, MOST_TRAITS, Trait, column_traits, keywords
from slashclust.report.variables import Indicators, Variables
from slashclust.tables.dtypes import flattened

EXAMPLES = 5
_MAPPED_FOR_A_SAMPLE = 5  # past this many rows for each sampled one, the page's map is made from the sample alone

type Namer = Callable[[dict[str, Any]], str | None]


class Character(NamedTuple):
    name: str
    traits: list[Trait]
    keywords: list[Trait]
    area: Area | None


class Findings:
    """The arguments are those of `write_report`. `labels` stand in for the model's own."""

    def __init__(
        self,
        clustering: Any,
        data: Any,
        *,
        beside: Any = None,
        truth: str | None = None,
        labels: Any = None,
        namer: Namer | None = None,
    ) -> None:
        self.dataset = ClusteredData(data, positions.metric_of(clustering), beside, truth)
        self.clustering = Labelling(clustering, len(self.dataset), labels)
        self.answer = self.clustering.answer
        self._namer = namer
        self._characters: dict[int, list[Character]] = {}  # by the size of the layer

    @cached_property
    def sample(self) -> StratifiedSample:
        return StratifiedSample(self.clustering, self.dataset)

    @cached_property
    def variables(self) -> Variables:
        """Of the sample."""
        return Variables(self.dataset, self.sample.rows)

    @cached_property
    def vocabularies(self) -> list[Indicators]:
        """The sample's genes, or else the phrases of each column of text."""
        if (found := self.dataset.expression(self.sample.rows)) is not None:
            return [Indicators("genes", "genes", found[0], (found[1] > 0).astype(np.float32), found[1])]
        return [phrase_marks(texts, self.answer.labels[self.sample.rows]) for texts in self.variables.texts]

    @property
    def has_genes(self) -> bool:
        return any(marks.kind == "genes" for marks in self.vocabularies)

    @cached_property
    def names(self) -> dict[int, str]:
        """By id. Empty if no cluster has anything to be named by."""
        if self.dataset.is_bare and not self.clustering.given_names and self._namer is None:
            return {}
        names = dict(zip(self.answer.ids.tolist(), (one.name for one in self.characters(self.answer)), strict=True))
        return names if any(name != f"cluster {one}" for one, name in names.items()) else {}

    def name_column(self) -> pl.Series:
        """The name of each row's cluster."""
        names = ["outlier", *(character.name for character in self.characters(self.answer))]
        return pl.Series("cluster_name", names).gather(self.answer.labels + 1)

    def characters(self, layer: Layer) -> list[Character]:
        """Of each cluster of a layer."""
        if len(layer) not in self._characters:
            with using_threads(None):  # BLAS's own threads would only spin between such small products
                self._characters[len(layer)] = self._characterise(layer)
        return self._characters[len(layer)]

    @cached_property
    def examples(self) -> list[np.ndarray]:
        """The rows that stand for each cluster of the answer."""
        return [self.sample.rows[places] for places in self.sample.examples(self.answer, EXAMPLES)]

    @cached_property
    def rules(self) -> list[Rule | None]:
        """For each cluster of the answer, if it was found among columns that a rule could speak of."""
        if self.has_genes or (self.dataset.table is None and self.dataset.cells is self.dataset.frame):
            return [None] * len(self.answer)
        everyone = np.arange(len(self.dataset))
        variables = Variables(self.dataset, everyone, with_places=True) if self.dataset.place_columns else None
        return find_rules(variables or self._all_variables, self.answer)

    def profile(self, layer: Layer, *, of_all_rows: bool = False) -> Profile:
        """Keywords and genes are always counted in the sample."""
        members, weights = self.sample.members(layer), self.sample.weights
        words = keyword_profile([one.keywords for one in self.characters(layer)], members, weights)
        if of_all_rows:
            weights = np.ones(len(self.dataset))
            members = membership(layer.labels, len(layer), weights)
        columns = column_profile(self._all_variables if of_all_rows else self.variables, members, weights)
        drivers = sorted(words.drivers + columns.drivers, key=lambda pair: -pair[1])
        return Profile(words.measures + columns.measures, drivers)

    def class_counts(self, layer: Layer) -> pl.DataFrame:
        """For each `label` and known `class`, its number of rows, `len`; the largest first."""
        truth = self.dataset.truth
        classes = None if truth is None else flattened(truth).cast(pl.String).replace("", None)
        pairs = pl.DataFrame({"label": layer.labels, "class": classes})
        counts = pairs.drop_nulls().group_by("label", "class").len()
        return counts.sort("len", "class", "label", descending=[True, False, False])

    @property
    def is_geographic(self) -> bool:
        """Whether the rows are places and nothing else."""
        return self.dataset.is_haversine or positions.is_just_a_place(getattr(self.dataset.table, "model", None))

    @cached_property
    def xy(self) -> np.ndarray:
        """`layout` of all the rows."""
        if self.is_geographic and self.dataset.places is not None:
            return positions.flat_earth(self.dataset.places)
        with using_threads(None):
            lists = positions.lists_of(self.clustering.model)
            return positions.positions_of(self.dataset.matrix, self.dataset.metric, lists)

    def sample_xy(self) -> np.ndarray:
        dataset, rows = self.dataset, self.sample.rows
        is_cheap = "xy" in vars(self) or self.is_geographic or len(dataset) <= _MAPPED_FOR_A_SAMPLE * len(rows)
        if is_cheap or dataset.metric.is_precomputed:
            return self.xy[rows]
        with using_threads(None):
            return positions.positions_of(dataset.matrix[rows], dataset.metric)

    def records(self, characters: list[Character]) -> list[dict[str, Any]]:
        """What `describe` says of each cluster of the answer, and what a namer is told."""
        cells, answer = self.dataset.cells, self.answer
        return [
            {
                "cluster": self.clustering.spellings.get(one, one),
                "name": character.name,
                "size": size,
                "share": size / len(self.dataset),
                "traits": [f"{trait.label} ({trait.detail})" for trait in character.traits],
                "keywords": [word.label for word in character.keywords],
                "examples": rows.tolist(),
                "example_rows": cells[rows].to_dicts() if cells.width else [],
            }
            for one, size, character, rows in zip(
                answer.ids.tolist(), answer.sizes.tolist(), characters, self.examples, strict=True
            )
        ]

    @cached_property
    def _all_variables(self) -> Variables:
        is_whole = len(self.sample.rows) == len(self.dataset)
        return self.variables if is_whole else Variables(self.dataset, np.arange(len(self.dataset)))

    def _characterise(self, layer: Layer) -> list[Character]:
        members, weights = self.sample.members(layer), self.sample.weights
        traits, words = column_traits(self.variables, members, weights), keywords(self.vocabularies, members, weights)
        areas = self._areas(members)
        drafts = [self._draft(*parts) for parts in zip(traits, words, areas, places_by_cluster(members), strict=True)]
        ids, given = layer.ids.tolist(), self.clustering.given_names if layer is self.answer else {}

        shown_traits, shown_words = [own[:MOST_TRAITS] for own in traits], [own[:MOST_KEYWORDS] for own in words]

        def named(given: dict[int, str]) -> list[Character]:
            parts = distinct(drafts, ids, given), shown_traits, shown_words, areas
            return list(map(Character, *parts, strict=True))

        if self._namer is not None and layer is self.answer:
            records = dict(zip(ids, self.records(named(given)), strict=True))
            given = given | {one: name for one in ids if one not in given and (name := self._ask(records[one]))}
        return named(given)

    def _ask(self, record: dict[str, Any]) -> str:
        name = self._namer(record) if self._namer else None
        if not isinstance(name, str | None):
            raise InputError(f"namer must return a string or None, not {type(name).__name__}")
        return (name or "").strip()

    def _areas(self, members: sp.csr_array) -> list[Area | None]:
        places, rows = self.dataset.places, self.sample.rows
        return [None if places is None else Area.of(places[rows[own]]) for own in places_by_cluster(members)]

    @cached_property
    def _whole_area(self) -> Area | None:
        return self._areas(sp.csr_array(self.sample.weights[None]))[0]

    def _draft(self, traits: list[Trait], words: list[Trait], area: Area | None, places: np.ndarray) -> Name:
        if words and (self.has_genes or not traits or 2 * words[0].strength >= traits[0].strength):
            return name_by_words(words, places)
        name = name_by_columns(traits, self.variables, places, self.sample.weights)
        if area and self._whole_area and (not name.parts or area.radius < 0.6 * self._whole_area.radius):
            more = name.parts[:1] if traits and traits[0].strength > 0.5 else []
            return Name([area.centre, f"within {kilometres(area.radius)}", *more], name.spare)
        return name
