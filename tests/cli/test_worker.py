"""The oracle and the worker, end to end on the host target."""

import os
import subprocess

import pytest

HOST = ("--target", "host", "--lanes", "1+1")
CASES = int(os.environ.get("CONVFUZZ_SAMPLE_CASES", "120"))
DTYPES = "dtype=f16,bf16,f32,f64"
EVERY_KEY = (
    f"{DTYPES} n=1..3 c=2..12/2 k=2..6/2 groups=1,2 layout=nchw,nhwc wlayout=nchw,nhwc "
    "ylayout=nchw,nhwc align=2..4096^2 compute=f16,f32,f64 mode=xcorr,conv dataseed=0..99"
)
SHAPES = (
    "in=1..40 filter=1..7 pad=0..9:0..9 stride=1..5 dilation=1..4 "
    "xgap=0..1x0..1x0..1 ygap=0..1x0..1x0..1",
    "in=1..9x1..9 filter=1..4x1..4 pad=0..3:0..3x0..3:0..3 stride=1..3x1..3 dilation=1..3x1..3 "
    "xgap=0x0x0x0,0x1x2x0 ygap=0x0x0x0,3x0x0x1",
    "in=1..5x1..5x1..5 filter=1..3x1..3x1..3 pad=0..2 stride=1..2x1..3x1..2 dilation=1..2",
)
SCALES = {"exact": "alpha=1,0,-2,0.25 beta=0,1,-0.5", "real": "alpha=1,0,-3,0.1 beta=0,1,-0.7"}
TINY_AND_GAPPED = (
    f"{DTYPES} c=1 k=1 in=1 filter=1",
    f"{DTYPES} n=2 c=3 k=2 in=4x5 filter=2 layout=nhwc xgap=1x1x2x3 ygap=3x2x1x1",
)


def sweep(convfuzz, lines, *options, status):
    """Returns the distinct (status, detail) pairs."""
    (convfuzz.folder / "cases").write_text("\n".join(lines))
    convfuzz("sweep", "cases", *HOST, *options, status=status)
    return convfuzz.sql("SELECT DISTINCT status, coalesce(detail, '') FROM results")


@pytest.mark.parametrize("data", SCALES)
def test_a_sample_over_every_key_passes(convfuzz, data):
    lines = [f"{EVERY_KEY} {shape} {SCALES[data]} data={data}" for shape in SHAPES]
    assert sweep(convfuzz, lines, "--cases", CASES, status=0) == [("pass", "")]
    ((trials, kinds, bound),) = convfuzz.sql(
        "SELECT count(*), count(DISTINCT op || rank), max(error_bound) FROM results"
    )
    assert (trials, kinds, bound > 0) == (2 * CASES, 9, data == "real")


def test_extremes_pass(convfuzz):
    lines = [
        "c=1 k=1 in=4 filter=1 stride=4294967297 dilation=4294967296",
        "c=2 k=2 in=3 filter=2 pad=1099511627776 stride=1099511627776 dilation=1099511627775",
        "c=2 k=2 in=1 filter=1 pad=1 stride=2 data=exact,real",  # nothing but padding
        "dtype=bf16,f32 c=9 k=2 in=5 filter=2 alpha=16777216 beta=0,0.000000059604644775390625",
        "dtype=f16 c=900 k=2 in=5 filter=2 alpha=256,0.0009765625 beta=1 data=exact,real",
    ]
    assert sweep(convfuzz, lines, status=0) == [("pass", "")]


@pytest.mark.parametrize(
    ("kind", "data", "status", "detail"),
    [
        ("wrong", "exact", "wrong", "1 wrong of "),
        ("wrong", "real", "wrong", "1 beyond the bound of "),
        ("nan", "exact,real", "nan", "1 not finite of "),
        ("unwritten", "exact,real", "unwritten", "1 unwritten of "),
        ("overrun", "exact,real", "overrun", "changed 1 byte past the end of "),
        ("imprecise", "real", "imprecise", " beyond the bound of "),
        ("unstable", "real", "unstable", "gave different bits"),
        ("error", "exact", "error", "CUDNN_STATUS_EXECUTION_FAILED"),
    ],
)
def test_damage_is_caught_in_every_op_and_dtype(convfuzz, kind, data, status, detail):
    lines = [f"{line} data={data}" for line in TINY_AND_GAPPED]
    found = sweep(convfuzz, lines, "--inject", kind, "--plans", "direct", status=1)
    assert found and all(row[0] == status and detail in row[1] for row in found), found


SMALL = "op=fwd n=2 c=4 k=4 in=8x8 filter=3"


@pytest.mark.parametrize(
    ("injection", "words", "options", "status", "detail"),
    [
        ("crash", SMALL, [], "crash", "SIGSEGV"),
        ("hang", SMALL, ["--timeout", "0.5s", "--stop-on-hang"], "hang", "not finished after"),
        ("slow", SMALL, ["--max-time", "10ms"], "excessive", "past --max-time"),
        ("workspace", SMALL, ["--max-workspace", "1M"], "excessive", "past --max-workspace"),
        ("unstable", SMALL, [], "unstable", "different bits"),
        # Without a zero to change the sign of, an exact result cannot change and stay right.
        ("unstable", "op=fwd c=1 k=1 in=1 filter=1", [], "wrong", "1 wrong of 1 "),
        ("wrong", "op=fwd dtype=f16 c=1 k=1 in=1 filter=1 alpha=8192", [], "wrong", "1 wrong"),
    ],
)
def test_the_other_kinds_are_caught(convfuzz, injection, words, options, status, detail):
    options = ["--inject", f"{injection} direct", "--plans", "direct", "--no-triage", *options]
    sweep(convfuzz, [words], *options, status=1)
    (found,) = convfuzz.sql("SELECT status, detail FROM results WHERE plan = 'direct'")
    assert found[0] == status and detail in found[1]


def test_exact_data_survive_a_loss_of_precision(convfuzz):
    sweep(convfuzz, [f"{SMALL} data=exact,real"], "--inject", "imprecise", status=1)
    assert convfuzz.sql("SELECT DISTINCT data, status FROM results ORDER BY 1") == [
        ("exact", "pass"),
        ("real", "imprecise"),
    ]


def test_a_loss_of_precision_that_is_admitted_passes(convfuzz):
    sweep(convfuzz, [f"{SMALL} data=real"], "--inject", "coarse gemm", status=0)
    errors = dict(convfuzz.sql("SELECT plan, max_rel_err FROM results WHERE status = 'pass'"))
    assert errors["direct"] < 1e-7 and 1e-4 < errors["gemm"] < 1e-3


@pytest.mark.parametrize(
    "case",
    [
        "op=wgrad dtype=bf16 n=30 c=1 k=1 in=100x100 filter=1",
        "op=fwd dtype=f16 c=30000 k=1 in=3 filter=3 mode=conv",
        "op=dgrad dtype=bf16 c=1 k=100000 in=1 filter=1",
    ],
)
def test_a_dropped_end_of_a_thinned_reduction_is_caught(convfuzz, case):
    statuses = subprocess.check_output(
        [convfuzz.build / "tests/drop_term", "host", case], text=True
    )
    assert statuses.split() == ["pass", "wrong", "wrong"]
