"""Splitting text in any script into words, and words into runs of characters."""

import numpy as np
import polars as pl
import scipy.sparse as sp

# In these scripts a character is about a word. Thai and the like have no spaces either, but are alphabets: a whole
# run is taken as one word, and its character n-grams find the real ones.
_SIGNS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Emoji_Presentation}"
_WORD = rf"[{_SIGNS}]|[\w--[{_SIGNS}]]+"
_OPTIONAL_MARKS = r"[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]"  # accents, and the vowels of Hebrew and Arabic
_NON_ANSWER = (
    r"(?i)^\W*(?:no|nope|none|nil|nothing|n\W?a|idk|dunno|unsure|unknown|not (?:sure|really|applicable|at this time)"
    r"|no (?:idea|clue|comments?|opinion|answer|response|reason|thanks|thank you|suggestions?)"
    r"|(?:none|nothing) (?:really|else|much|to add|to say|in particular|comes to mind|at (?:all|this time|the moment))"
    r"|(?:i )?(?:do not|don\W?t) know|can\W?t think of (?:any|anything)|prefer not to (?:say|answer)"
    r"|nichts|nein|keine(?: ahnung| angabe)?|weiß nicht|rien|aucune?(?: idée)?|je ne sais pas|nada|ningun[oa]|no sé"
    r"|nenhuma?|não sei|niente|nessuno|non so|geen|niets|нет|ничего|не знаю"
    r"|无|沒有|没有|不知道|なし|特になし|없음|없습니다"
    r")\W*$"
)


def answers(texts: pl.Series) -> pl.Series:
    """The texts, with a gap for each stock non-answer such as "none" or "no idea"."""
    return texts.set(texts.str.contains(_NON_ANSWER).fill_null(False), None)


def words_of(texts: pl.Series) -> pl.DataFrame:
    """A (row, term) pair for each word of each text, in order."""
    return texts.str.extract_all(_WORD).alias("term").to_frame().with_row_index("row").explode("term").drop_nulls()


def phrases_of(words: pl.DataFrame) -> pl.DataFrame:
    """A (row, term) pair for each two adjacent words."""
    row, term = pl.col("row"), pl.col("term")
    return words.with_columns(term=pl.when(row == row.shift(-1)).then(term + " " + term.shift(-1))).drop_nulls()


def plain_letters(texts: pl.Series) -> pl.Series:
    """Texts without the marks that writers often leave off. Korean syllables come apart into their letters."""
    return texts.str.normalize("NFKD").str.replace_all(_OPTIONAL_MARKS, "")


def grams_of(texts: pl.Series, length: int) -> pl.DataFrame:
    """A (row, term) pair for each run of `length` characters in each text, with a space at either end."""
    codes, sizes = _code_points(" " + texts.fill_null("") + " ", length - 1)
    counts = np.maximum(sizes - length + 1, 1)  # a shorter text is one run
    padded = sizes + length - 1
    starts = np.arange(counts.sum()) + np.repeat(np.cumsum(padded - counts) - (padded - counts), counts)
    runs = codes[starts[:, None] + np.arange(length)].view(f"<U{length}").ravel()
    return pl.DataFrame({"row": np.repeat(np.arange(len(texts), dtype=np.uint32), counts), "term": runs})


def _code_points(texts: pl.Series, padding: int) -> tuple[np.ndarray, np.ndarray]:
    """All the characters in one array, each text followed by zeros, and each text's length."""
    joined = (texts + "\0" * padding).str.join("").item()
    return np.frombuffer(joined.encode("utf-32-le"), "<u4"), texts.str.len_chars().to_numpy().astype(np.int64)


def count_terms(pairs: pl.DataFrame, rows: int, terms: pl.Series | None = None) -> tuple[sp.csr_array, pl.Series]:
    """How often each row has each term, and the terms: those given, or else all that occur, in order."""
    terms = pairs["term"].unique().sort() if terms is None else terms
    pairs = pairs.join(terms.alias("term").to_frame().with_row_index("code"), on="term")
    places = tuple(pairs[name].to_numpy().astype(np.int32) for name in ("row", "code"))
    return sp.csr_array((np.ones(len(pairs), np.float32), places), shape=(rows, len(terms))), terms


def dampened(counts: sp.csr_array) -> sp.csr_array:
    """Counts as 1 + their logarithm, in place."""
    counts.data = 1 + np.log(counts.data)
    return counts
