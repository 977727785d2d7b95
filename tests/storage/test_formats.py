"""A model saved by any released version opens in this one."""

import json

import numpy as np
import pytest

import slashclust as sc
from slashclust import storage
from slashclust.core.stored import RECORD_NAMES
from slashclust.storage import FORMAT_VERSION, upgrades

from .specimens import FORMATS, record_classes, schema, stored_case

STORED = sorted(FORMATS.glob("*/*.model"))


def test_records_do_not_change_within_a_format():
    """If this fails, append an upgrade in storage/upgrades/ and run `python -m tests.storage.specimens`."""
    assert schema() == json.loads((FORMATS / str(FORMAT_VERSION) / "schema.json").read_text())


def test_every_format_has_stored_models_of_every_method():
    kept = {(int(path.parent.name), path.stem.split("-")[0]) for path in STORED}
    versions = range(1, FORMAT_VERSION + 1)
    assert kept == {(version, method) for version in versions for method in ("auto", "slash", "snn", "jarvis")}


def test_the_stored_models_hold_every_record_and_no_module_path():
    contents = b"".join(path.read_bytes() for path in (FORMATS / str(FORMAT_VERSION)).glob("*.model"))
    assert {name for name in record_classes() if f'"record": "{name}"'.encode() not in contents} == {"embedded"}
    assert b"slashclust." not in contents
    assert all(RECORD_NAMES[kind] == name for name, kind in record_classes().items())


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_gives_its_stored_labels(path):
    model, (rows, labels, predicted) = sc.load(path), stored_case(path)
    np.testing.assert_array_equal(model.labels_, labels)
    assert len(set(labels) - {-1}) > 1
    if predicted is not None:
        np.testing.assert_array_equal(model.predict(rows), predicted)
    if hasattr(model, "partial_fit") and model.metric != "precomputed":
        np.testing.assert_array_equal(model.partial_fit(rows[:40]).labels_, predicted[:40])


def test_upgrades_run_in_order_from_the_version_of_the_file(monkeypatch, tmp_path):
    def scale_n_jobs(factor):
        def step(tree):
            pair = next(pair for pair in tree["fields"]["parameters"]["mapping"] if pair[0] == "n_jobs")
            pair[1] = factor * (pair[1] or 1) + 1
            return tree

        return step

    current = FORMATS / str(FORMAT_VERSION) / "jarvis-floats.model"
    model = sc.load(current)
    monkeypatch.setattr(upgrades, "UPGRADES", (*upgrades.UPGRADES, scale_n_jobs(2), scale_n_jobs(10)))
    monkeypatch.setattr(storage, "FORMAT_VERSION", FORMAT_VERSION + 1)
    model.save(tmp_path / "next")
    monkeypatch.setattr(storage, "FORMAT_VERSION", FORMAT_VERSION + 2)
    assert (sc.load(current).n_jobs, sc.load(tmp_path / "next").n_jobs) == (31, 11)
