"""Mutate the stored models, load them, and use those that load. Only `InputError` may be raised.

`python -m tests.storage.fuzz COUNT [FIRST]` tries the seeds from FIRST. Set NUMBA_BOUNDSCHECK=1, with a NUMBA_CACHE_DIR
of its own, to catch a kernel that strays.
"""

import faulthandler
import io
import json
import random
import struct
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import slashclust as sc
from slashclust.storage import FORMAT_VERSION, container

from .specimens import FORMATS, record_classes, stored_case

CURRENT = FORMATS / str(FORMAT_VERSION)
PREAMBLE = 44
INTEGERS = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 7, 255, 10**6, 2**31 - 1, 2**32, 2**62, 2**70]
FLOATS = [0.0, -1.0, 0.5, 5e-324, 1e-300, 1e-38, 1e-20, 1e14, 1e29, 3e38, 1e300, -1e300, np.inf, -np.inf, np.nan]
WORDS = [
    "",
    "auto",
    "euclidean",
    "cosine",
    "correlation",
    "jaccard",
    "haversine",
    "precomputed",
    "strength",
    "links",
    "number",
]
WORDS += [
    "text",
    "tags",
    "vector",
    "date",
    "category",
    "ordered",
    "note",
    ",",
    "(",
    "*",
    "^.*$",
    "\ud800",
    "\0",
    "a\nb",
]
OTHERS = [None, True, False, [], {}, [[]], {"float": "nan"}, {"mapping": [[1, 2]]}, {"record": "int", "fields": {}}]


def read_tree(path):
    with path.open("rb") as file:
        return container.read(file, FORMAT_VERSION)[1]


def places(node):
    """Each value in a tree, as its holder and key."""
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutate_bytes(contents, rng):
    contents = bytearray(contents)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(len(contents) + 1)
        stop = rng.choice([start, start + 1, start + 1, start + 1, start + 8, len(contents)])
        contents[start:stop] = rng.choice([b"", b"9", b"-", b"\xff", rng.randbytes(1), rng.randbytes(8)])
    return bytes(contents)


def mutate_array(array, rng):
    way = rng.randrange(12)
    if way == 0:
        return array.astype(rng.choice(container.DTYPES))
    if way == 1 or not array.size:
        return rng.choice([array[1:], array[:0], array[..., 1:], array.T, array.ravel(), np.r_[array, array[:1]]])
    if way == 2:
        return array[::-1]
    array, value = array.copy(), np.array(rng.choice(FLOATS if array.dtype.kind == "f" else INTEGERS[:-1]))
    if way == 3:
        array[:] = value.astype(array.dtype)
    elif way == 4:
        array[:] = array * value.astype(array.dtype)
    elif way == 5:
        array[rng.randrange(len(array))] = array[rng.randrange(len(array))]
    else:
        first, second = rng.randrange(array.size), rng.randrange(array.size)
        nearby = np.array(array.flat[first].item() + rng.choice([-1, 1]), float)
        if way == 6:
            array.flat[first], array.flat[second] = array.flat[second], array.flat[first]
        else:
            array.flat[first] = rng.choice([value, value, nearby, array.flat[second]]).astype(array.dtype)
    return array


def mutate_value(value, rng):
    if isinstance(value, np.ndarray):
        return mutate_array(value, rng)
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return rng.choice(list(records) if value in (records := record_classes()) else WORDS)
    if isinstance(value, list):
        return rng.choice([value[1:], value + value[:1], value[::-1]])
    if isinstance(value, float) or (value is None and rng.random() < 0.3):
        number = rng.choice(FLOATS)
        return number if np.isfinite(number) else {"float": str(number)}
    return rng.choice([*INTEGERS, value + 1, value - 1] if isinstance(value, int) else INTEGERS)


def mutate_tree(tree, donor, rng):
    spots = list(places(tree))
    arrays = [(holder, key) for holder, key in spots if isinstance(holder[key], np.ndarray)]
    fields = [(holder, key) for holder, key in spots if isinstance(key, str) and key not in ("record", "fields")]
    holder, key = rng.choice(rng.choice([spots, fields, arrays, arrays]) or spots)
    way = rng.randrange(16)
    if way == 0:
        del holder[key]
    elif way == 1:
        holder[key] = json.loads(json.dumps(rng.choice(OTHERS)))
    elif way <= 3 and (grafts := [other[name] for other, name in places(donor()) if name == key]):
        holder[key] = rng.choice(grafts)
    else:
        holder[key] = mutate_value(holder[key], rng)


def mutated(path, paths, rng):
    """The bytes of a changed file. All but a tenth have right checksums."""
    contents, file, way = path.read_bytes(), io.BytesIO(), rng.randrange(10)
    if way == 0:
        return mutate_bytes(contents, rng)
    if way <= 2:
        end = PREAMBLE + struct.unpack_from("<Q", contents, 16)[0]
        text, block = contents[PREAMBLE:end], bytearray(contents[end:])
        if way == 1:
            text = mutate_bytes(text, rng)
        else:
            block[rng.randrange(len(block))] ^= 1 << rng.randrange(8)
        container.write_parts(file, int(path.parent.name), text, [block])
    else:
        tree = read_tree(path)
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            if tree:
                mutate_tree(tree, lambda: read_tree(rng.choice(paths)), rng)
        container.write(file, int(path.parent.name), tree)
    return file.getvalue()


def use(model, rows, rng):
    if model.columns_ is None and hasattr(rows, "columns"):
        return  # grafts have made it a sound model of arrays, which words do not suit
    if hasattr(model, "predict"):
        assert model.predict(rows).shape == rows.shape[:1]
    if hasattr(model, "recut") and rng.random() < 0.5:
        model.recut(**rng.choice([{}, {"n_clusters": 2}, {"min_cluster_size": 1}, {"layer": 0}]))
    if hasattr(model, "partial_fit") and rng.random() < 0.5:
        model.partial_fit(rows[-rng.choice([2, 15]) :])
        model.predict(rows)


def attempt(seed, cases, scratch):
    rng, paths, stage = random.Random(seed), list(cases), "load"
    path = rng.choice(paths)
    scratch.write_bytes(mutated(path, paths, rng))
    try:
        model, stage = sc.load(scratch), "use"
        use(model, cases[path][-30:], rng)
    except Exception as error:
        # scikit-learn itself refuses rows of another width.
        if isinstance(error, sc.InputError) or "features as input" in str(error):
            return f"refused in {stage}"
        frame = [frame for frame in traceback.extract_tb(error.__traceback__) if "slashclust" in frame.filename][-1]
        print(f"seed {seed}, {path.stem}: {Path(frame.filename).name}:{frame.lineno}: {error!r:.150}", flush=True)
        return "failed"
    return "used"


def main(count, first=0):
    warnings.simplefilter("ignore")
    cases = {path: stored_case(path)[0] for path in sorted(FORMATS.glob("*/*.model"))}
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            faulthandler.dump_traceback_later(300, exit=True)  # a hang; a cold compile takes far less
            outcomes[attempt(seed, cases, Path(folder) / "model")] += 1
    print(dict(outcomes))
    return outcomes["failed"] > 0 or not outcomes["used"]


if __name__ == "__main__":
    faulthandler.enable()
    sys.exit(main(*map(int, sys.argv[1:])))
