import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.linalg import subspace_angles
from sklearn.metrics import adjusted_rand_score

import slashclust as sc
from slashclust.tables import Table
from slashclust.tables.coordinates.algebra import main_directions
from slashclust.tables.coordinates.words import grams_of

# The first code point, the number of letters, a word's length, and what stands between words.
SCRIPTS = {
    "latin": (0x61, 26, 6, " "),
    "cyrillic": (0x430, 32, 6, " "),
    "devanagari": (0x915, 30, 5, " "),
    "hangul": (0xAC00, 2000, 2, " "),
    "han": (0x4E00, 300, 2, ""),
    "thai": (0xE01, 40, 5, ""),
    "khmer": (0x1780, 30, 5, ""),
}


def documents(script="latin", count=300):
    """Short texts on three topics. Spaced words take random endings, so few recur whole."""
    first, letters, length, space = SCRIPTS[script]
    rng = np.random.default_rng(0)

    def word(size):
        return "".join(map(chr, first + rng.integers(letters, size=size)))

    kind, stems = np.arange(count) % 3, np.array([word(length) for _ in range(70)])
    chosen = [rng.permutation([*rng.choice(stems[20 * k :][:20], 6), *rng.choice(stems[60:], 2)]) for k in kind]
    return [space.join(stem + word(2 * len(space)) for stem in row) for row in chosen], kind


def table_of(texts):
    return Table(pl.DataFrame({"text": texts}), kinds={"text": "text"})


@pytest.mark.parametrize("script", SCRIPTS)
def test_topics_in_any_script(script):
    texts, kind = documents(script)
    assert adjusted_rand_score(kind, sc.AutoCluster().fit(table_of(texts)).complete_labels_) > 0.95


def test_a_text_has_its_coordinates_whatever_the_order_or_batch():
    texts = documents()[0]
    table = table_of(texts)
    np.testing.assert_allclose(np.linalg.norm(table.matrix, axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(table_of(texts[::-1]).matrix[::-1], table.matrix)
    np.testing.assert_array_equal(table.model.transform(pl.DataFrame({"text": texts[5:6]})), table.matrix[5:6])


def test_non_answers_join_no_topic():
    blanks = ["None", "no idea!", "I don't know", "N/A", "没有", "...", None] * 5
    model = sc.AutoCluster().fit(table_of([*documents()[0], "none of it works", "it works, none too well", *blanks]))
    assert (model.complete_labels_[302:] == -1).all()
    assert (model.complete_labels_[:302] >= 0).all()


def test_a_handful_of_texts():
    texts = ["my card is lost", "lost card, help", "I lost the card", "refund is late", "late refunds", "a late refund"]
    assert adjusted_rand_score([0, 0, 0, 1, 1, 1], sc.AutoCluster().fit_predict(table_of(texts))) == 1
    assert set(sc.AutoCluster().fit_predict(table_of(["the same words"] * 4))) == {0}
    with pytest.raises(sc.InputError, match="holds no words"):
        table_of(["!", "?!"])


def test_sparse_terms_have_the_indices_that_scikit_learn_takes():
    matrix = Table(pl.DataFrame({"text": documents()[0]}), topics=False).matrix
    assert matrix.indices.dtype == matrix.indptr.dtype == np.int32


def test_grams():
    assert grams_of(pl.Series(["abc", "é", "𠀀b"]), 4).rows() == [(0, " abc"), (0, "abc "), (1, " é "), (2, " 𠀀b ")]


def test_main_directions_are_the_singular_vectors():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(200, 5)) @ rng.normal(size=(5, 80)) + 0.1 * rng.normal(size=(200, 80))).astype(np.float32)
    found = main_directions(sp.csr_array(rows), 10)
    assert subspace_angles(found[:, :5], np.linalg.svd(rows)[2][:5].T).max() < 1e-3


@pytest.mark.embed
def test_the_whole_of_a_long_text_is_embedded():
    opening = "Thank you for writing to us about this matter. " * 40
    endings = ["The cat chased a mouse. ", "A kitten hunted mice. ", "Interest rates rose sharply. "]
    frame = pl.DataFrame({"text": [*(opening + 30 * ending for ending in endings), "no idea", "short and sweet"]})
    X = Table(frame, embed="sentence-transformers/all-MiniLM-L6-v2").matrix
    assert X[0] @ X[2] + 0.05 < X[0] @ X[1] < 0.999
    np.testing.assert_allclose(np.linalg.norm(X, axis=1), [1, 1, 1, 0, 1], atol=1e-5)
