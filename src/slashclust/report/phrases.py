"""The words and phrases of a text column that could name a cluster, in any language.

A word is *common* if most clusters use it at something like its overall rate. It may then only be part of a phrase
that it is bound to, as "up" is in "top up". Where a script has no spaces, words are found as runs of characters that
go together far more often than chance would have it.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.report.variables import Indicators

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[\w--{_UNSPACED}]"
_STOP = r"[^\w\s-]"  # punctuation, which no phrase crosses
_TOKEN = rf"{_UNSPACED}\p{{M}}*|{_LETTER}+(?:'{_LETTER}+)*|{_STOP}"
_MOST_TOKENS = 1_500_000  # past this, only the beginning of each text is read
_MOST_WORDS, _MOST_CHARACTERS = 3, 6  # in a phrase
_BOUND = 0.6  # a common word belongs to its neighbour if this share of the use of each is with the other
_LIFT = 12  # how many times more often than by chance the parts of an unspaced word meet
_FRAGMENT = 0.7  # a run of characters is no word if so much of its use is inside one longer run
# Short texts are often grouped by their wording, which makes these seem topical. Other languages do without a list.
_ENGLISH_GRAMMAR = (
    r"^(a|an|the|this|that|these|those|an[dy]|some|all|such|or|but|if|so|as|than|then|because|also|just|very|yet|not?"
    r"|of|to|in|on|at|by|for|from|with|into|about|up|out|off|over|through|there|here|how|why|wh(at|en|ere|ich|ile|o)"
    r"|i|me|my|we|us|our|your?|he|him|his|she|her|its?|the(y|m|ir)|am|is|are|was|were|be|been|being|ha(s|ve|d|ving)"
    r"|do|does|did|can|cannot|could|will|would|should|may|might|must|get|gets|got|getting|\w+n't)('\w+)?$"
)
_PARTICLES = ("up", "out", "off", "in", "on", "down")  # which serve many verbs, so only the verb need be bound


@dataclass(frozen=True)
class _Grams:
    """The runs of one length that occur twice or more."""

    at: np.ndarray  # for each token, the run that starts there, or -1
    starts: np.ndarray  # for each run, where it first occurs
    counts: np.ndarray


def phrase_marks(texts: pl.Series, labels: np.ndarray) -> Indicators:
    """Which rows have each phrase. `labels` say how the rows are grouped, for telling which words are common."""
    rows, codes, words = _tokens(texts)
    unspaced = words.str.contains(f"^{_UNSPACED}").to_numpy()
    common = _are_common(codes, labels[rows], len(words)) | words.str.contains(_ENGLISH_GRAMMAR).to_numpy()
    common, is_particle = common[codes], words.is_in(_PARTICLES).to_numpy()[codes]
    dull = words.str.contains(r"^[\d_]+$|^.$").to_numpy() & ~unspaced
    grams = _repeated_runs(rows, codes, words.str.contains(f"^{_STOP}").to_numpy(), unspaced)
    spellings, terms, pairs = words.to_list(), list[str](), []
    for length, runs in enumerate(grams, 1):
        first, last = codes[runs.starts], codes[runs.starts + length - 1]
        is_phrase = ~dull[first] & ~dull[last] & _has_firm_edges(grams, length, common, is_particle)
        is_kept = np.where(unspaced[first], _are_unspaced_words(grams, length), is_phrase)
        if unspaced.any():  # an unspaced run is common if it is so itself, or starts or ends with a common word
            is_common = _are_common(runs.at, labels[rows], len(runs.counts))
            if length == 2:
                common_words = is_common & is_kept
            elif length > 2:
                is_common |= common_words[grams[1].at[[runs.starts, runs.starts + length - 2]]].any(axis=0)
                is_common |= words.eq("的").to_numpy()[first] | words.eq("了").to_numpy()[last]  # Chinese particles
            is_kept &= ~(unspaced[first] & is_common)
        for start in runs.starts[is_kept].tolist():
            parts = [spellings[code] for code in codes[start : start + length].tolist()]
            terms.append(("" if unspaced[codes[start]] else " ").join(parts))
        numbers = np.append(np.where(is_kept, len(terms) - is_kept.sum() + np.cumsum(is_kept) - 1, -1), -1)[runs.at]
        pairs.append((rows[numbers >= 0], numbers[numbers >= 0]))
    places = tuple(map(np.concatenate, zip(*pairs, strict=True)))
    present = sp.csr_array((np.ones(len(places[0]), np.float32), places), shape=(len(texts), len(terms)))
    present.data[:] = 1
    return Indicators(texts.name, "text", terms, present)


def _tokens(texts: pl.Series) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """For each token its row and its word's number; and the words."""
    most = max(50, _MOST_TOKENS // len(texts))
    folded = texts.str.head(12 * most).str.to_lowercase().str.replace_all("\u2019", "'")
    lists = folded.str.extract_all(_TOKEN).list.head(most)
    tokens = lists.alias("word").to_frame().with_row_index("row").explode("word").drop_nulls()
    words = tokens["word"].unique().sort()
    codes = tokens["word"].cast(pl.Enum(words)).to_physical()
    return tokens["row"].to_numpy().astype(np.int64), codes.to_numpy().astype(np.int64), words


def _are_common(codes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Whether each of `count` terms is used, at a third of its overall rate or more, by most of the clusters.

    Rates are by token, so that long texts do not seem to favour every word. A cluster counts by the root of its size.
    """
    sizes = np.bincount(labels + 1, minlength=1)
    used = sp.coo_array((np.ones((codes >= 0).sum()), (codes[codes >= 0], labels[codes >= 0] + 1)), (count, len(sizes)))
    used.sum_duplicates()
    votes = np.sqrt(sizes)
    totals = np.bincount(used.row, used.data, count)
    is_user = used.data >= totals[used.row] * sizes[used.col] / max(1, len(codes)) / 3
    users = np.bincount(used.row, is_user, count)
    return (np.bincount(used.row, is_user * votes[used.col], count) > votes.sum() / 2) & (
        users > np.count_nonzero(sizes[1:]) / 2
    )


def _repeated_runs(rows: np.ndarray, codes: np.ndarray, is_stop: np.ndarray, unspaced: np.ndarray) -> list[_Grams]:
    """The runs of 1, 2, 3... tokens of one script. A run can repeat only if both its shorter runs do."""
    grams = [_numbered(codes, np.flatnonzero(~is_stop[codes]), len(codes))]
    is_unspaced = unspaced[codes]
    carries_on = (rows[1:] == rows[:-1]) & (is_unspaced[1:] == is_unspaced[:-1])
    for length in range(2, _MOST_CHARACTERS + 2):  # one more than is kept, to tell fragments by
        at = grams[-1].at
        is_start = (at[:-1] >= 0) & (at[1:] >= 0) & carries_on & (is_unspaced[1:] | (length <= _MOST_WORDS))
        grams.append(_numbered(at[:-1] * len(at) + at[1:], np.flatnonzero(is_start), len(codes)))
    return grams


def _numbered(keys: np.ndarray, starts: np.ndarray, token_count: int) -> _Grams:
    _, firsts, inverse, counts = np.unique(keys[starts], return_index=True, return_inverse=True, return_counts=True)
    repeats = counts > 1
    at = np.full(token_count, -1)
    at[starts] = np.where(repeats, np.cumsum(repeats) - 1, -1)[inverse]
    return _Grams(at, starts[firsts[repeats]], counts[repeats])


def _count_at(grams: list[_Grams], length: int, starts: np.ndarray) -> np.ndarray:
    return grams[length - 1].counts[grams[length - 1].at[starts]]


def _has_firm_edges(grams: list[_Grams], length: int, common: np.ndarray, is_particle: np.ndarray) -> np.ndarray:
    """Whether each run of words begins and ends with one that is not `common`, or is bound to its neighbour."""
    runs = grams[length - 1]
    starts = runs.starts
    if length == 1:
        return ~common[starts]

    def is_firm(edge: np.ndarray, neighbor: np.ndarray, serves_many: np.ndarray | bool) -> np.ndarray:
        pairs = _count_at(grams, 2, np.minimum(edge, neighbor))
        is_needed = pairs >= _BOUND * _count_at(grams, 1, neighbor)
        return ~common[edge] | is_needed & (serves_many | (runs.counts >= _BOUND * _count_at(grams, 1, edge)))

    ends = starts + length - 1
    has_content = ~(common[starts] & common[ends])
    return has_content & is_firm(starts, starts + 1, False) & is_firm(ends, ends - 1, is_particle[ends])


def _are_unspaced_words(grams: list[_Grams], length: int) -> np.ndarray:
    runs = grams[length - 1]
    if not 1 < length <= _MOST_CHARACTERS:
        return np.zeros(len(runs.counts), bool)
    by_chance = np.max(
        [
            _count_at(grams, cut, runs.starts) * _count_at(grams, length - cut, runs.starts + cut)
            for cut in range(1, length)
        ],
        axis=0,
    ) / len(runs.at)
    longer, within_one = grams[length], np.zeros(len(runs.counts), int)
    for offset in (0, 1) if length < _MOST_CHARACTERS else ():
        np.maximum.at(within_one, runs.at[longer.starts + offset], longer.counts)
    # Parts that always meet are a word even if they are so frequent that chance would often join them too.
    is_tight = runs.counts >= np.minimum(_LIFT * by_chance, 0.7 * np.sqrt(by_chance * len(runs.at)))
    return is_tight & (within_one < _FRAGMENT * runs.counts)
