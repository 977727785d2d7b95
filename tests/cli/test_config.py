import os
import random
from dataclasses import fields, replace
from pathlib import Path

import pytest

from slashclust import InputError
from slashclust.cli.config import config_text, parse_config
from slashclust.cli.settings import Settings, checked

MUTATIONS = int(os.environ.get("SLASHCLUST_MUTATIONS", 1000))
EVERYTHING = Settings(**{spec.name: checked(spec, spec.metadata["example"], spec.name) for spec in fields(Settings)})
SPLICES = [
    *(
        b"[",
        b"]",
        b"[[",
        b"{",
        b"}",
        b'"',
        b"'''",
        b"=",
        b",",
        b".",
        b"\n",
        b"\0",
        b"\xff",
        b"\\u0000",
        b"\\ud800",
        b"-",
    ),
    *(b"[" * 3000, b"{a=" * 3000, b"a." * 3000, b"9" * 5000),
]
VALUES = [
    b"nan",
    b"-inf",
    b"1e999",
    b"true",
    b'""',
    b"[]",
    b"{}",
    b"[[1]]",
    b"{a={b=1}}",
    b"{a=[true]}",
    b"1979-05-27",
    b"07:32:00",
    b"0x" + b"f" * 5000,
    b"-1",
    b"0.5",
]


def test_a_written_file_reads_back():
    odd = replace(EVERYTHING, truth='"a"\\\n\x7f😀', kinds={"a.b = c": "text"}, output=Path("C:\\out.csv"))
    for settings in (Settings(), EVERYTHING, odd):
        assert Settings(**parse_config(config_text(settings, {"a\nb": "number"}).encode())) == settings


def test_a_file_from_windows():
    assert parse_config('\ufeff[clustering]\r\nmethod = "SNN"\r\nn-neighbors = 5\r\n'.encode()) == {
        "method": "snn",
        "n_neighbors": 5,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n_cluster = 3", "no setting 'n_cluster'; did you mean n_clusters"),
        ('n_clusters = "3"', "n_clusters must be a whole number, not '3'"),
        ("n_clusters = true", "must be a whole number"),
        ('method = "kmeans"', "method must be one of"),
        ('weights = { a = "heavy" }', "weights of 'a' must be a number"),
        ("eps = 1\n[snn]\neps = 2", "eps is set twice"),
        ("\nmethod = auto", "not TOML.*line 2"),
        ("# " + "x" * 2**22, "at most 4 MiB"),
        ('"=".' + "a." * 5000 + "b = 1", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_settings(text, message):
    with pytest.raises(InputError, match=message):
        parse_config(text.encode())


def mutated(lines, draw):
    lines = draw.sample(lines, draw.randint(1, 8))
    for _ in range(draw.randint(1, 3)):
        place = draw.randrange(len(lines))
        line = lines[place]
        cut, key = draw.randrange(len(line) + 1), line.partition(b"=")[0]
        lines[place] = draw.choice(
            [
                line[:cut],
                line[:cut] + draw.choice(SPLICES) + line[cut:],
                line[:cut] + draw.randbytes(1) + line[cut + 1 :],
                key + b"=" + draw.choice(VALUES),
                key + b"=" + draw.choice(lines).partition(b"=")[2],
            ]
        )
    return b"\n".join(lines)


def test_mutated_files_are_read_or_refused_in_one_line():
    lines = [line for line in config_text(EVERYTHING, {}).encode().splitlines() if line and not line.startswith(b"#")]
    draw, accepted = random.Random(0), 0
    for _ in range(MUTATIONS):
        try:
            settings = Settings(**parse_config(mutated(lines, draw)))
        except InputError as error:
            assert len(str(error).splitlines()) == 1 and len(str(error)) < 400
        else:
            accepted += 1
            assert Settings(**parse_config(config_text(settings, {}).encode())) == settings
    assert 0 < accepted < MUTATIONS
