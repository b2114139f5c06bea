"""Fused and 8-bit cases through the commands, from an injected fault to its defect's reports."""

import json
import re

import pytest

HOST = ("--target", "host", "--lanes", "2")
LAYER = "n=2 c=16 k=16 in=8x8 filter=3 layout=nhwc"
RELU = "dtype=f16 residual=inplace zscale=0 bias=1 activation=relu"
INT8 = "dtype=i8 alpha=0.5 bias=1"
FP8 = "dtype=e4m3 scale=scalar outscale=1 amax=1"

# What each kind of damage gives on a fused float. Other graphs list where they differ.
STATUSES = {
    "wrong": "wrong",
    "nan": "nan",
    "unwritten": "unwritten",
    "overrun": "overrun",
    "imprecise": "imprecise",
    "coarse": "pass",
    "unstable": "unstable",
    "error": "error",
    "workspace": "excessive",
    "crash": "crash",
    "amax": "pass",
}


def injected(*faults):
    return [word for fault in faults for word in ("--inject", fault)]


@pytest.mark.parametrize(
    ("graph", "differences"),
    [
        (RELU, {}),
        ("dtype=f32 residual=separate activation=sigmoid", {}),
        ("dtype=f64 amax=1", {"amax": "wrong"}),
        ("dtype=i8 outtype=f32 bias=1 activation=relu", {}),
        (INT8, {"nan": "wrong", "unstable": "wrong"}),
        (FP8, {"amax": "wrong"}),
    ],
)
def test_every_kind_of_damage_is_caught(convfuzz, graph, differences):
    expected = STATUSES | differences
    faults = injected(*(f"{kind} dataseed={seed}" for seed, kind in enumerate(expected)))
    space = (LAYER, graph, "data=real", f"dataseed=0..{len(expected) - 1}")
    options = ("--plans", "direct", "--max-workspace", "1MiB", "--no-triage")
    convfuzz("sweep", *HOST, *space, *options, *faults, status=1)
    statuses = convfuzz.sql("SELECT status FROM results ORDER BY dataseed")
    assert dict(zip(expected, (status for (status,) in statuses), strict=True)) == expected


@pytest.mark.parametrize(
    ("kind", "graph", "effect"),
    [
        ("tie", INT8, "rounds ties the wrong way"),
        ("clamp", f"{INT8} data=real dataseed=0..9", "saturates wrongly"),
        ("amax", FP8, "gives a wrong amax"),
    ],
)
def test_a_class_of_error_names_its_finding_and_its_defect(convfuzz, kind, graph, effect):
    convfuzz("sweep", *HOST, LAYER, graph, *injected(f"{kind} gemm"), status=1)
    assert convfuzz.sql("SELECT status, error_class FROM findings") == [("wrong", kind)]
    [(title,)] = convfuzz.sql("SELECT title FROM defects")
    assert title.startswith(effect)


def test_defects_of_the_epilogue_reach_every_report(convfuzz):
    space = "op=fwd dtype=f16,i8 n=2,3 c=4 k=4 in=3x3 layout=nhwc"
    space += " residual=none,separate bias=0,1 activation=none,relu"
    faults = injected("wrong gemm activation=relu n=3..", "overrun direct dtype=i8 graph=plain")
    convfuzz("sweep", *HOST, space, "--name", "good")
    convfuzz("sweep", *HOST, "--like", "good", "--name", "bad", *faults, status=1)
    defects = convfuzz.sql("SELECT rule, engines, name FROM defects ORDER BY 1")
    assert [defect[:2] for defect in defects] == [
        ("op=fwd dtype=i8", "fwd direct"),
        ("op=fwd graph=fused n=3.. activation=relu", "fwd fused gemm"),
    ]
    names = [name for *_, name in defects]
    failing = "SELECT DISTINCT graph, outtype, activation FROM results WHERE failed ORDER BY 1, 2"
    assert convfuzz.sql(failing) == [
        ("fused", "f16", "relu"),
        ("fused", "i8", "relu"),
        ("plain", "i8", "none"),
    ]

    diff = convfuzz("diff", "good", "bad", status=1).stdout
    page = convfuzz("report", "bad", "-o", "-").stdout
    assert all(name in diff and name in page for name in names)
    assert re.search(r'"card wide"><table class="map"><tr><th>fwd fused<.*>i8<', page)

    def audited(words, status):
        arguments = ("model.txt", words, "--db", "convfuzz.db", "--format", "json")
        result = json.loads(convfuzz("audit", *arguments, status=status).stdout)
        return [defect["name"] for defect in result["defects"] if not defect["builtin"]]

    (convfuzz.folder / "model.txt").write_text(LAYER)
    assert audited("dtype=i8", 1) == names[:1]
    assert audited(f"{RELU} n=4", 1) == names[1:]
    assert audited("op=fwd dtype=f16 n=4", 0) == []

    # The entry of a plain engine does not excuse the fused engine of the same name.
    convfuzz("triage", "bad", "-o", "known.txt", status=1)
    again = ("sweep", *HOST, "--like", "good", "--expect", "known.txt", *faults)
    convfuzz(*again)
    convfuzz(*again, *injected("overrun direct dtype=i8 bias=1"), "--no-triage", status=1)


@pytest.mark.parametrize("word", ["bias=1", "dtype=i8", "outtype=f16"])
def test_only_fwd_can_be_fused_or_8_bit(convfuzz, word):
    result = convfuzz("check", *HOST, "op=wgrad", LAYER, word, status=2)
    assert f"op=wgrad does not go with {word}" in result.stderr


@pytest.mark.parametrize("preset", ["smoke", "nightly"])
def test_a_preset_has_every_kind_of_graph(convfuzz, preset):
    listed = convfuzz("list", preset, "--cases", 2000).stdout
    for word in ["dtype=i8", "dtype=e4m3", "activation=relu", "amax=1", "op=wgrad"]:
        assert word in listed
