import numpy as np
import polars as pl
import pytest

import slashclust as sc

pytestmark = pytest.mark.embed
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_text_is_embedded_by_name_and_from_a_folder(tmp_path):
    from sentence_transformers import SentenceTransformer

    texts = [
        "Where has my parcel got to?",
        "The delivery never came at all",
        "How do I reset my password?",
        "I cannot log in to my account",
    ]
    frame = pl.DataFrame({"message": texts, "day": [1, 5, 2, 9]})
    table = sc.Table(frame, embed=MODEL)
    model = SentenceTransformer(MODEL)
    np.testing.assert_allclose(table.matrix, model.encode(texts), atol=1e-5)
    np.testing.assert_allclose(table.model.transform(frame.tail(1)), table.matrix[-1:], atol=1e-5)
    model.save(str(tmp_path))
    np.testing.assert_allclose(sc.Table(frame, embed=str(tmp_path)).matrix, table.matrix, atol=1e-5)
    with pytest.raises(sc.InputError, match="cannot load the model"):
        sc.Table(frame, embed=str(tmp_path / "absent"))
