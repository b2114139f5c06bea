"""`diff` as a gate: never wrongly green, never wrongly alarming, and the same after pruning."""

import contextlib
import json
import lzma
import shlex
import sqlite3

import pytest

SPACE = "op=fwd n=1..200 c=2 k=2 in=3 filter=2"
WIDE = "n=1..20 in=64 data=real"  # enough outputs for an error to be steady
CRASHES = "--lanes 1 --inject 'crash gemm n=1..5'"
HANG = "--lanes 1 --timeout 300ms --inject 'hang gemm n=1'"
EACH = "--each-device --devices"


def sweep_both(convfuzz, old, new, words=""):
    space = dict(word.split("=") for word in f"{SPACE} {words}".split())
    first = [*(f"{key}={value}" for key, value in space.items()), *shlex.split(old)]
    for name, options in [("old", first), ("new", ["--like", "old", *shlex.split(new)])]:
        convfuzz("sweep", *options, "--target", "host", "--name", name, status=None)


def diff(convfuzz, *options, status):
    return json.loads(
        convfuzz("diff", "old", "new", *options, "--format", "json", status=status).stdout
    )


def classes(result):
    return {name: cases for name, cases in result["classes"].items() if cases}


@pytest.mark.parametrize(
    ("words", "old", "new", "gate", "status", "said"),
    [
        # What pruning used to take away.
        ("xgap=1x0x0", "", "--inject unsupported", "", 1, "200 got worse"),
        (WIDE, "", "--inject 'coarse gemm n=7'", "", 1, "1 got worse"),
        ("n=1..9", "--keep summary", "--keep summary --inject 'workspace gemm'", "", 1, "9 got"),
        (
            "",
            "--keep summary",
            "--keep summary --inject wrong",
            "--where family=eng99",
            3,
            "no case",
        ),
        ("", "", "--inject 'wrong direct'", "--where family=gemm", 0, "200 cases compared;"),
        # Where OLD did not look.
        ("", HANG, "--inject 'wrong gemm n=2..'", "", 3, "fails on 199 cases where OLD did not"),
        ("", "--skip n=1", "--inject 'wrong n=1'", "", 3, "fails on 1 case where OLD did not"),
        ("", "--skip n=1", "--inject 'wrong n=1..2'", "", 1, "1 got worse"),
        # Quarantines.
        ("", CRASHES, CRASHES + " --inject 'wrong gemm n=6..'", "", 3, "only 5 of OLD's 200"),
        ("", CRASHES, CRASHES, "--min-compared 1", 0, '195 not, most often because of "skipped'),
        ("", CRASHES, "--skip 'gemm n=6..'", "", 3, "only 5 of OLD's 200"),
        ("", CRASHES, "", "", 0, "5 cases compared in full, 195 without the plans that OLD quar"),
        ("", CRASHES, "", "--where 'family=gemm n=6..'", 3, "no case"),
        # One failure behind another.
        ("", "--inject overrun", "--inject overrun --inject 'wrong direct'", "", 1, "200 got"),
        ("", "--inject overrun", "--inject overrun --inject 'nan n=9'", "", 1, "1 got worse"),
        ("", "--inject overrun", "--inject overrun --inject 'unwritten n=9'", "", 1, "1 got worse"),
        (WIDE, "--inject overrun", "--inject 'imprecise n=9'", "", 1, "1 got worse"),
        (WIDE, "--inject overrun", "--inject overrun --inject 'coarse n=9'", "", 1, "1 got worse"),
        (WIDE, "--inject unstable", "--inject unstable --inject 'coarse n=9'", "", 1, "1 got"),
        ("", "--inject wrong", "--inject wrong --inject 'workspace n=9'", "", 1, "1 got worse"),
        ("", "--inject overrun --inject wrong", "--inject wrong", "", 0, "200 cases compared;"),
        ("n=1..9", "--inject wrong", "--inject workspace", "", 0, "9 cases compared;"),
        # NEW judged nothing.
        ("", "--plans gemm", "--inject unsupported", "", 3, "NEW judged none"),
        ("", "", "--inject 'unsupported gemm'", "--where family=gemm", 3, "NEW judged none"),
        # GPUs that OLD did not have.
        (
            "n=1..4",
            f"{EACH} 0,1 --inject 'wrong device=0'",
            f"{EACH} 0..2 --inject 'wrong device=0,2'",
            "",
            1,
            "4 got worse",
        ),
        ("n=1..4", f"{EACH} 0 --inject wrong", f"{EACH} 0,1 --inject wrong", "", 3, "did not look"),
        ("n=1..4", "--inject wrong", f"{EACH} 0,1 --inject wrong", "", 3, "did not look"),
        ("n=1..4", f"{EACH} 0,1 --inject wrong", f"{EACH} 0..2 --inject wrong", "", 0, "4 cases"),
        ("n=1..4", f"{EACH} 0,1", f"{EACH} 0", "--where device=0", 0, "4 cases compared;"),
        # Skips.
        ("", "--skip n=1..20", "--skip n=1..20", "", 0, "180 cases compared, 20 skipped in OLD"),
        ("", "--skip n=1..20", "", "--min-compared 100", 0, "180 cases compared, 20 skipped"),
        ("", "--skip direct", "--skip direct", "", 0, "compared without the plans that OLD skip"),
        ("", "--skip n=1..20", "--skip n=1..40", "", 3, "only 160 of OLD's 180"),
        ("", "--skip gemm", "--skip gemm", "--where family=gemm", 3, "having skipped 200"),
        # Precision.
        ("", "", "--inject coarse", "", 0, "precision was not compared"),
    ],
)
def test_verdicts(convfuzz, words, old, new, gate, status, said):
    sweep_both(convfuzz, old, new, words)
    whole = diff(convfuzz, *shlex.split(gate), status=status)
    assert said in whole["summary"]
    for run in ("new", "old"):
        convfuzz("prune", run)
        pruned = diff(convfuzz, *shlex.split(gate), status=status)
        assert (pruned["summary"], pruned["groups"]) == (whole["summary"], whole["groups"])


def test_expecting_an_overrun_excuses_nothing_behind_it(convfuzz):
    sweep_both(convfuzz, "--inject 'overrun direct'", "--inject 'overrun direct' --inject wrong")
    known = convfuzz.folder / "known.txt"
    known.write_text("status=overrun\nfamily=gemm\n")
    behind = diff(convfuzz, "--expect", known, status=1)["groups"][0]
    assert (behind["subject"], behind["cases"]) == ("fwd direct wrong", 200)
    convfuzz(*shlex.split(behind["command"])[1:])
    known.write_text("status=wrong\n")
    diff(convfuzz, "--expect", known, status=0)


def test_wrong_values_behind_an_overrun_are_named(convfuzz):
    overrun = "--inject 'overrun direct'"
    sweep_both(convfuzz, overrun, f"{overrun} --inject 'wrong direct n=5..'")
    said = convfuzz("diff", "old", "new", status=1).stdout
    assert "worse in 196 cases that now also have wrong values" in said and "new in" not in said


def test_an_expected_failure_where_old_did_not_look_is_no_doubt(convfuzz):
    sweep_both(convfuzz, "--skip n=1", "--inject 'wrong n=1'")
    (convfuzz.folder / "known.txt").write_text("status=wrong n=1\n")
    diff(convfuzz, "--expect", "known.txt", status=0)


def test_one_gpus_failure_excuses_none_on_another(convfuzz):
    sweep_both(convfuzz, "--devices 0,1 --inject 'wrong device=0'", "--devices 2 --inject wrong")
    ((failed,),) = convfuzz.sql("SELECT count(DISTINCT n) FROM results WHERE run = 1 AND failed")
    found = classes(diff(convfuzz, status=None))
    assert found.get("failing_not_compared", 0) == failed
    assert "still_failing" not in found


@pytest.mark.parametrize(
    "workload",
    [
        ["models", "dtype=f32", "n=1", "op=fwd", "--cases", 3],
        ["captured.txt", "dtype=f32"],
        ["script.py", "op=fwd"],
    ],
)
def test_workloads_show_lost_precision(convfuzz, workload):
    (convfuzz.folder / "script.py").write_text(
        "conv = nn.Conv2d(3, 8, 3).cuda()\nx = torch.randn(1, 3, 9, 9).cuda()\nconv(x)\n"
    )
    log = convfuzz.root / "tests/reports/cudnn-graph.log"
    convfuzz("capture", "-o", "captured.txt", "--", "sh", "-c", 'cat "$0" >$CUDNN_LOGDEST_DBG', log)
    convfuzz("sweep", *workload, "--target", "host", "--name", "old")
    convfuzz("sweep", "--like", "old", "--target", "host", "--name", "new", "--inject", "coarse")
    result = diff(convfuzz, status=1)
    assert set(classes(result)) == {"error_grew"}
    assert "precision" not in result["summary"]

    listed = convfuzz("list", *workload, "--target", "host").stdout.splitlines()
    query = "SELECT DISTINCT case_text FROM results WHERE run = 1"
    assert {text for (text,) in convfuzz.sql(query)} == {
        case + data for case in listed for data in ("", " data=real")
    }


def test_real_data_keep_their_label_and_yield_to_words(convfuzz):
    (convfuzz.folder / "layers.txt").write_text("@tier ours real=yes\nop=fwd c=1 k=1 in=4 # stem\n")
    convfuzz("sweep", "layers.txt", "--target", "host")
    convfuzz("sweep", "layers.txt", "data=exact", "--target", "host")
    found = convfuzz.sql("SELECT DISTINCT run, data, label FROM results ORDER BY run, data")
    assert found == [(1, "exact", "stem"), (1, "real", "stem"), (2, "exact", "stem")]


def flaky(rule):
    return f"--lanes 1 --no-triage --inject 'flaky {rule}'"


@pytest.mark.parametrize(
    ("old", "new", "status", "expected"),
    [
        (flaky("gemm"), flaky("gemm n=2.."), 0, {"intermittent"}),
        (flaky("n=1.."), flaky("n=2.."), 0, {"intermittent"}),
        (flaky("gemm"), flaky("gemm n=150.."), 0, {"intermittent"}),
        (flaky("gemm n=150.."), flaky("gemm"), 1, {"more_often"}),
        (flaky("gemm"), flaky("gemm") + " --inject 'wrong gemm n=100..'", 1, {"more_often"}),
        ("", flaky("gemm"), 1, {"newly_failing"}),
        # As many cases fail as before, but every time.
        (
            "--inject 'wrong gemm n=..50'",
            "--inject 'wrong gemm n=151..'",
            1,
            {"newly_failing", "fixed"},
        ),
    ],
)
def test_intermittent_failures_are_compared_by_rate(convfuzz, old, new, status, expected):
    sweep_both(convfuzz, old, new)
    result = diff(convfuzz, status=status)
    assert set(classes(result)) == expected
    if expected == {"more_often"}:
        query = """SELECT count(*) FROM (SELECT n FROM results WHERE run = 2 AND failed
                   EXCEPT SELECT n FROM results WHERE run = 1 AND failed)"""
        assert [(result["cases"]["regressed"],)] == convfuzz.sql(query)


def test_what_format_1_pruned_away_gives_no_verdict(convfuzz):
    packed = convfuzz.root / "tests/release/format1/upgrade.db.xz"
    for name in ("whole.db", "convfuzz.db"):
        (convfuzz.folder / name).write_bytes(lzma.decompress(packed.read_bytes()))
    with contextlib.closing(sqlite3.connect(convfuzz.folder / "convfuzz.db")) as database:
        database.executescript(
            """UPDATE _run SET keep = 'summary';
               DELETE FROM _trial WHERE NOT (SELECT in_summary FROM _outcome WHERE id = outcome)"""
        )
    convfuzz("prune", "m14", "--db", "whole.db")
    convfuzz("diff", "whole.db:m14", "whole.db:m14")
    convfuzz("merge", "convfuzz.db", "--db", "merged.db")
    for runs in [("whole.db:m14", "m14"), ("m14", "m14"), ("whole.db:m14", "merged.db:m14")]:
        assert "pruned in format 1" in convfuzz("diff", *runs, status=3).stdout.splitlines()[0]
        convfuzz("diff", *runs, "--where", "reach=default")
