"""`diff`, on host runs whose faults are injected."""

import json
import re
import shlex
import subprocess
import xml.etree.ElementTree as ET

import pytest

SPACE = ["op=fwd", "n=1..4", "c=4", "k=4", "in=8x8", "filter=3"]
NO_PRECISION = "; precision was not compared, which needs data=real"
SMALLEST = (
    "op=fwd dtype=f32 n={} c=4 k=4 groups=1 in=8x8 filter=3x3 pad=0x0 stride=1x1 dilation=1x1"
    " layout=nchw"
)


def sweep(convfuzz, name, *faults, space=SPACE, options=()):
    injections = [word for fault in faults for word in ("--inject", fault)]
    arguments = ["sweep", *space, "--target", "host", "--name", name, *injections, *options]
    assert convfuzz(*arguments, status=None).returncode in (0, 1)


def diff(convfuzz, *arguments, status):
    return json.loads(convfuzz("diff", *arguments, "--format", "json", status=status).stdout)


def classes(result):
    return {name: cases for name, cases in result["classes"].items() if cases}


def group(result, name):
    (found,) = (group for group in result["groups"] if group["class"] == name)
    return found


def test_identical_clean_runs_show_nothing(convfuzz):
    space = [*SPACE[1:], "dtype=f16,f32", "data=exact,real"]
    sweep(convfuzz, "old", space=space)
    sweep(convfuzz, "new", options=["--like", "old"], space=[])
    result = diff(convfuzz, "old", "new", status=0)
    assert result["groups"] == []
    assert result["cases"] == {
        "old": 48,
        "compared": 48,
        "without_default": 0,
        "regressed": 0,
        "expected": 0,
    }
    table = convfuzz("diff", "old", "new").stdout
    assert table.splitlines()[0] == "NO REGRESSION: 48 cases compared"


@pytest.mark.parametrize(
    ("old", "new", "status", "expected"),
    [
        ([], ["wrong n=3.. plan=gemm"], 1, {"newly_failing": 2}),
        (["nan n=1 gemm"], ["nan n=1..2 gemm"], 1, {"newly_failing": 1, "still_failing": 1}),
        (["nan n=1 gemm"], ["nan n=1"], 1, {"newly_failing": 1, "still_failing": 1}),
        (["overrun n=2 gemm"], [], 0, {"fixed": 1}),
        (["wrong n=2"], ["wrong n=2 gemm"], 0, {"fixed_in_default": 1, "still_failing": 1}),
        (["wrong n=2 gemm"], ["wrong n=2 direct"], 1, {"worse_reach": 1}),
        (["wrong n=2 gemm"], ["unsupported n=2 gemm"], 0, {"withdrawn": 1}),
        ([], ["unsupported n=2 direct"], 0, {"default_changed": 1, "plan_lost": 1}),
        ([], ["unsupported n=2"], 1, {"support_lost": 1}),
        ([], ["workspace n=4 direct"], 1, {"workspace_grew": 1}),
    ],
)
def test_classes(convfuzz, old, new, status, expected):
    sweep(convfuzz, "old", *old)
    sweep(convfuzz, "new", *new)
    result = diff(convfuzz, "old", "new", status=status)
    assert classes(result) == expected
    # bisect exits with 0 only if it meets the trial again.
    convfuzz(*shlex.split(result["groups"][-1]["command"])[1:], "--for", "1s")


def test_error_grew(convfuzz):
    space = [*SPACE, "data=real"]
    sweep(convfuzz, "old", space=space)
    sweep(convfuzz, "new", "coarse n=2 direct", space=space)
    result = diff(convfuzz, "old", "new", status=1)
    assert classes(result) == {"error_grew": 1}
    assert group(result, "error_grew")["new"]["status"] == "pass"
    assert classes(diff(convfuzz, "old", "new", "--error-factor", "1e6", status=0)) == {}
    assert classes(diff(convfuzz, "new", "old", status=0)) == {}


def test_default_plan_got_slower(convfuzz):
    space = ["op=fwd", "c=1", "k=1", "in=4", "filter=1"]
    sweep(convfuzz, "old", space=space, options=["--timed"])
    sweep(convfuzz, "new", "slow direct", space=space, options=["--timed"])
    ((old,), (new,)) = convfuzz.sql(
        "SELECT time_us FROM results WHERE reach = 'default' ORDER BY run"
    )
    assert new > 10 * old
    assert classes(diff(convfuzz, "old", "new", status=1)) == {"slower": 1}
    assert classes(diff(convfuzz, "old", "new", "--time-floor", "1m", status=0)) == {}
    command = diff(convfuzz, "old", "new", status=1)["groups"][0]["command"]
    convfuzz(*shlex.split(command)[1:], "--for", "1s")  # each probe is slow


def test_the_table_leads_with_the_verdict_and_its_command_reproduces(convfuzz):
    sweep(convfuzz, "old")
    sweep(convfuzz, "new", "wrong n=3.. plan=gemm", "nan n=4 plan=direct", options=["--no-triage"])
    lines = convfuzz("diff", "old", "new", status=1).stdout.splitlines()
    assert (
        lines[0]
        == "REGRESSED: 4 cases compared; 2 got worse, with a worst reach of default" + NO_PRECISION
    )
    start = lines.index("Newly failing: 2 cases")
    assert (
        lines[start + 1]
        == "  default    fwd direct nan, 1 case; PyTorch, XLA and ONNX Runtime by default"
    )
    assert lines[start + 5].strip() == "smallest: " + SMALLEST.format(3)
    shrunk = convfuzz(*shlex.split(lines[start + 6])[1:]).stdout.splitlines()[-1]
    assert " n=3 c=1 " in shrunk


@pytest.mark.parametrize(
    "options", [["--skip", "n=2"], ["--skip", "n=2 plan=gemm"], ["--plans", "reach=default"]]
)
def test_what_new_left_out_is_not_fixed(convfuzz, options):
    sweep(convfuzz, "old", "wrong n=2 gemm")
    sweep(convfuzz, "new", options=options)
    assert set(classes(diff(convfuzz, "old", "new", status=3))) == {"not_retested", "not_compared"}


def test_too_little_compared_outranks_a_regression(convfuzz):
    sweep(convfuzz, "old")
    sweep(convfuzz, "new", "nan n=1,5 gemm", space=[*SPACE[:1], "n=1,2,3,5", *SPACE[2:]])
    result = diff(convfuzz, "old", "new", status=3)
    assert classes(result) == {"newly_failing": 1, "failing_not_compared": 1, "not_compared": 2}
    assert result["summary"] == (
        "only 3 of OLD's 4 cases compared (75%, and 99% are needed), "
        'most often because of "only OLD ran the case"; '
        "1 got worse, with a worst reach of heuristic; NEW fails on 1 case where OLD did not look"
        + NO_PRECISION
    )
    convfuzz("diff", "old", "new", "--min-compared", "75%", status=1)
    convfuzz("diff", "old", "new", "--where", "n=2..3", status=0)
    convfuzz("diff", "old", "new", "--where", "n=9", status=3)


def test_cases_that_only_new_ran_are_in_the_first_line(convfuzz):
    sweep(convfuzz, "old", space=[*SPACE[:1], "n=1", *SPACE[2:]])
    sweep(convfuzz, "new", "nan n=3 gemm")
    assert convfuzz("diff", "old", "new", status=3).stdout.splitlines()[0] == (
        "INCONCLUSIVE: 1 case compared, 3 only in NEW; NEW fails on 1 case where OLD did not look"
        + NO_PRECISION
    )


def test_the_example_in_the_manual(convfuzz):
    manual = (convfuzz.root / "docs/upgrading.md").read_text()
    block = re.search(r"```console\n(.*?)```", manual, re.S)[1].replace("\\\n", "")
    for command in re.findall(r"^\$ convfuzz (.*?)(?: >/dev/null)?$", block, re.M):
        printed = convfuzz(*shlex.split(command), status=1).stdout
    shown = re.sub(r"^\$ .*\n", "", block, flags=re.M)
    assert re.sub(r"\S+Z,", "", printed) == re.sub(r"\S+Z,", "", shown)


def test_expected_regressions_are_shown_but_excused(convfuzz):
    sweep(convfuzz, "old")
    sweep(convfuzz, "new", "nan n=3.. gemm")
    known = convfuzz.folder / "known.txt"
    known.write_text("# filed\nfamily=gemm status=nan n=3\n")
    result = diff(convfuzz, "old", "new", "--expect", known, status=1)
    assert [group["expected"] for group in result["groups"]] == [False, True]
    convfuzz("diff", "old", "new", "--expect", "known", status=1)  # the list that ships
    known.write_text("family=gemm status=nan\n")
    assert diff(convfuzz, "old", "new", "--expect", known, status=0)["cases"]["expected"] == 2


def test_two_databases_pruned_or_not(convfuzz):
    sweep(convfuzz, "run", "nan n=1,2 gemm", "wrong n=4 direct", options=["--db", "a.db"])
    sweep(convfuzz, "run", "nan n=2,3 gemm", options=["--db", "b.db"])
    expected = {"newly_failing": 1, "fixed_in_default": 1, "fixed": 1, "still_failing": 1}
    assert classes(diff(convfuzz, "a.db:run", "b.db:run", status=1)) == expected
    for database in ("b.db", "a.db"):
        convfuzz("prune", "run", "--db", database)
        assert classes(diff(convfuzz, "a.db:run", "b.db:1", status=1)) == expected


def test_a_missing_shard_gives_no_verdict(convfuzz):
    sweep(convfuzz, "old")
    for shard in (0, 1):
        sweep(convfuzz, "new", options=["--shard", f"{shard}/2", "--db", f"{shard}.db"])
    convfuzz("merge", "0.db", status=None)
    result = convfuzz("diff", "old", "new", "--min-compared", "0", status=3)
    assert result.stdout.startswith("INCONCLUSIVE: NEW lacks shard 1 of 2")
    convfuzz("merge", "1.db")
    assert diff(convfuzz, "old", "new", status=0)["groups"] == []


def test_each_device_is_compared_with_itself(convfuzz):
    both = ["--each-device", "--devices", "0,1"]
    sweep(convfuzz, "old", "nan n=1 gemm device=1", options=both)
    sweep(convfuzz, "new", "nan n=1 gemm", options=both)
    result = diff(convfuzz, "old", "new", status=1)
    assert classes(result) == {"newly_failing": 1, "still_failing": 1}
    assert group(result, "newly_failing")["new"]["device"] == 0
    sweep(convfuzz, "half", options=["--each-device", "--devices", "0"])
    assert "fixed" not in classes(diff(convfuzz, "old", "half", status=3))


def test_junit_fails_exactly_when_the_exit_status_does(convfuzz):
    name = "<a>&\"]]>'\uffff"
    sweep(convfuzz, name, "nan n=1 gemm")
    sweep(convfuzz, "worse", "nan n=1,2 gemm")
    sweep(convfuzz, "short", options=["--skip", "n=3"])
    for new, status, failures, errors in [(name, 0, 0, 0), ("worse", 1, 1, 0), ("short", 3, 0, 1)]:
        xml = convfuzz("diff", name, new, "--format", "junit", status=status).stdout
        (suite,) = ET.fromstring(xml)
        assert name[:-1] in suite.get("name")
        assert len(suite.findall("testcase")) == int(suite.get("tests"))
        assert len(suite.findall("*/failure")) == int(suite.get("failures")) == failures
        assert len(suite.findall("*/error")) == int(suite.get("errors")) == errors
        assert len(suite.findall("*/skipped")) == int(suite.get("skipped"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old"], "NEW"),
        (["old", "nope"], "nope"),
        (["old", "missing.db:new"], "missing.db"),
        (["old", "new", "--where", "dtpye=f16"], "dtype"),
        (["old", "new", "--expect", "missing.txt"], "missing.txt"),
        (["old", "new", "--min-compared", "101"], "--min-compared"),
        (["old", "new", "--time-factor", "0.5"], "--time-factor"),
        (["old", "new", "--format", "csv"], "junit"),
    ],
)
def test_bad_input(convfuzz, arguments, message):
    tool = convfuzz.build / "tests/invent_upgrade"
    database = convfuzz.folder / "convfuzz.db"
    subprocess.run([tool, database, "1", "1", "0"], check=True, capture_output=True)
    before = database.read_bytes()
    result = convfuzz("diff", *arguments, status=2)
    assert result.stdout == ""
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert database.read_bytes() == before
    assert not (convfuzz.folder / "missing.db").exists()
