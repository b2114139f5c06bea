"""`bisect` on the host target, against injected bugs.

CONVFUZZ_BISECT_RULES sets how many seeded rules are tried; the full proof takes 200.
"""

import itertools
import json
import math
import os
import random
import re
import signal
import statistics

import pytest

CASE = "op=fwd n=50 c=4 k=4 groups=2 in=4x3 filter=3x2 pad=1"
RULES = int(os.environ.get("CONVFUZZ_BISECT_RULES", "6"))
SPATIAL = ["in", "filter", "pad", "stride", "dilation"]
SIZES = ["n", "c", "k", "groups", *SPATIAL]


@pytest.fixture
def bisect(convfuzz):
    def run(*args, inject=(), **options):
        injections = [word for rule in inject for word in ("--inject", rule)]
        return convfuzz("bisect", "--target", "host", *args, *injections, **options)

    return run


def words_of(result):
    return dict(word.split("=") for word in result.stdout.splitlines()[-1].split())


def sizes_of(result):
    words = words_of(result)
    return {key: [int(part) for part in words[key].split("x")] for key in SIZES}


def is_valid(case):
    groups = case["groups"][0]
    return (
        all(value >= (key != "pad") for key in SIZES for value in case[key])
        and case["c"][0] % groups == case["k"][0] % groups == 0
        and all(
            size + 2 * pad >= (taps - 1) * dilation + 1
            for size, taps, pad, _, dilation in zip(*(case[key] for key in SPATIAL), strict=True)
        )
    )


class Bug:
    """A seeded case, and thresholds, windows and residues on one to three of its keys."""

    def __init__(self, seed):
        draw = random.Random(seed)
        rank, groups = draw.randint(1, 3), draw.randint(1, 3)
        ranges = [(5, [60, 14, 7][rank - 1]), (1, 3), (0, 2), (1, 3), (1, 2)]
        self.start = {"n": [draw.randint(2, 70)], "groups": [groups]}
        self.start |= {key: [groups * draw.randint(1, 6)] for key in "ck"}
        for key, bounds in zip(SPATIAL, ranges, strict=True):
            self.start[key] = [draw.randint(*bounds) for _ in range(rank)]
        self.words = [f"{key}={'x'.join(map(str, self.start[key]))}" for key in SIZES]
        self.words.append(f"op={draw.choice(['fwd', 'dgrad', 'wgrad'])}")
        self.conditions = {}
        for key in draw.sample(["n", "in", *draw.sample(SIZES[1:4] + SIZES[5:], 3)], 1 + seed % 3):
            value = self.start[key][0]
            low, step = draw.randint(key != "pad", value), draw.randint(2, 8)
            self.conditions[key] = draw.choice(
                [
                    range(low, 10000),
                    range(low, value + draw.randint(1, 4)),
                    range(low + (value - low) % step, 10000, step),
                ]
            )
        self.injection = draw.choice(["wrong", "nan", "overrun", "error"]) + "".join(
            f" {key}{'.any' * (key in SPATIAL)}={values.start}..{values[-1]}/{values.step}"
            for key, values in self.conditions.items()
        )

    def fails(self, case):
        return is_valid(case) and all(
            any(value in values for value in case[key]) for key, values in self.conditions.items()
        )


def steps_down(case):
    """Each number lowered to the next value that is valid."""
    for key in SIZES:
        for i, value in enumerate(case[key]):
            lower = (
                case | {key: [*case[key][:i], less, *case[key][i + 1 :]]}
                for less in range(value - 1, -1, -1)
            )
            yield from itertools.islice(filter(is_valid, lower), 1)


def test_seeded_bugs_shrink_to_minima(bisect):
    probes = []
    for bug in map(Bug, range(RULES)):
        result = bisect(*bug.words, inject=[bug.injection])
        smallest = sizes_of(result)
        assert bug.fails(smallest), bug.injection
        assert not any(map(bug.fails, steps_down(smallest))), bug.injection
        probes.append(int(re.search(r"took (\d+) probe", result.stdout)[1]))

        result = bisect(*bug.words, "--only", "batch", inject=[bug.injection])
        batches = (bug.start | {"n": [n]} for n in itertools.count(1))
        assert sizes_of(result) == next(filter(bug.fails, batches)), bug.injection
        assert "proven" in result.stdout

        result = bisect(*bug.words, "--only", "spatial", inject=[bug.injection])
        sizes = itertools.product(*(range(1, size + 1) for size in bug.start["in"]))
        least = min(math.prod(size) for size in sizes if bug.fails(bug.start | {"in": size}))
        found = sizes_of(result)
        assert bug.fails(found) and math.prod(found["in"]) == least, bug.injection
        assert found | {"in": bug.start["in"]} == bug.start
    print(f"{RULES} rules: median {statistics.median(probes)} probes, most {max(probes)}")
    assert statistics.median(probes) < 150


def test_it_says_its_trigger_and_what_works_round_it(bisect):
    result = bisect(CASE, "alpha=2 xgap=0x0x3x0", inject=["wrong n=37.. layout=nchw"])
    assert result.stdout.splitlines()[-1] == (
        "op=fwd dtype=f32 n=37 c=1 k=1 groups=1 in=1 filter=1 pad=0 stride=1 dilation=1 layout=nchw"
    )
    assert re.findall(r"^- (.*)$", result.stdout, re.MULTILINE)[-4:] == [
        "trigger: `layout=nchw n=37..`; every case tried inside it fails, and none just outside",
        "seen in: fwd direct, gemm; dgrad direct, gemm; wgrad direct, gemm",
        "use the other layout: layout=nhwc",
        "split the batch: n=36",
    ]


def test_a_workaround_that_meets_another_bug_is_not_offered(bisect):
    injections = ["wrong gemm n=37.. layout=nchw", "nan direct layout=nhwc"]
    output = bisect(CASE, inject=injections).stdout
    assert "split the batch" in output and "use the other layout" not in output


def test_it_stays_on_one_bug_and_stores_the_others(bisect, convfuzz):
    result = bisect(CASE, inject=["wrong n=30..", "nan n=..9"])
    assert words_of(result)["n"] == "30" and "not followed: direct nan" in result.stdout
    assert sorted(convfuzz.sql("SELECT family, status FROM findings WHERE family = 'direct'")) == [
        ("direct", "nan"),
        ("direct", "wrong"),
    ]


@pytest.mark.parametrize(
    ("choice", "batch"), [([], "30"), (["--plans", "gemm"], "20"), (["--status", "nan"], "20")]
)
def test_the_worst_reach_is_taken_unless_another_is_chosen(bisect, choice, batch):
    result = bisect(CASE, *choice, inject=["wrong direct n=30..", "nan gemm n=20.."])
    assert words_of(result)["n"] == batch


@pytest.mark.parametrize(
    ("injection", "options"),
    [
        ("wrong data=real", []),
        ("imprecise", []),
        ("unstable", []),
        ("crash", []),
        ("unsupported gemm", ["--status", "unsupported"]),
        ("unsupported", ["--status", "noplan"]),
    ],
)
def test_every_kind_shrinks(bisect, injection, options):
    words = words_of(bisect(CASE, *options, inject=[f"{injection} n=11.."]))
    assert (words["n"], words["c"], words["in"]) == ("11", "1", "1")


def test_a_huge_workspace_shrinks(bisect):
    limit = ["--max-workspace", 8 * 100]  # a host plan takes 8 bytes an output
    words = words_of(bisect("op=fwd n=50 c=4 k=4 in=3 filter=1", *limit, "--only", "batch"))
    assert words["n"] == "9"


def test_hangs_are_rationed(bisect, convfuzz):
    result = bisect(CASE, "--timeout", "1s", "--max-hangs", 2, inject=["hang direct n=11.."])
    assert "best so far: the hangs" in result.stdout and "trigger: not learned" in result.stdout
    assert (words_of(result)["n"], words_of(result)["in"]) == ("50", "1")
    assert convfuzz.sql("SELECT count(*) FROM results WHERE status = 'hang'") == [(2,)]


def test_crashes_are_rationed(bisect, convfuzz):
    result = bisect(CASE, "--max-crashes", 2, inject=["crash direct n=11.."])
    assert "best so far: the crashes" in result.stdout and words_of(result)["c"] == "1"
    assert convfuzz.sql("SELECT count(*) FROM results WHERE status = 'crash'") == [(1 + 2,)]
    assert result.stderr.count("crash in direct") == 1


def test_advice_that_was_cut_short_says_so(bisect):
    smallest = "op=fwd c=1 k=1 in=1 filter=1"
    output = bisect(smallest, "--max-crashes", 1, inject=["crash direct"]).stdout
    assert "The case is unchanged. No single step" in output and "Not every engine" in output


def test_a_finding_is_a_start(bisect, convfuzz):
    injection = "overrun gemm k=3.."
    convfuzz("check", "--target", "host", CASE, "--inject", injection, status=1)
    [(finding,)] = convfuzz.sql("SELECT id FROM findings")
    assert words_of(bisect("--finding", finding, inject=[injection, "nan direct"]))["k"] == "3"
    assert "did not reproduce" in bisect("--finding", finding, status=1).stderr
    bisect("--finding", 999, status=2)
    hint = convfuzz("bisect", "--finding", finding, "--devices", 63, status=None).stderr
    assert f"add --target host --inject '{injection}'" in hint


@pytest.mark.parametrize("injection", ["wrong gemm op=wgrad n=19,40..", "unsupported n=19.."])
def test_growth_finds_the_largest_safe_batch(bisect, injection):
    result = bisect("c=2 k=2 in=4 filter=2", "--grow", "batch", inject=[injection])
    assert words_of(result)["n"] == "19" and "largest safe is n=18" in result.stdout


def test_a_spent_budget_still_gives_the_failure(bisect):
    result = bisect(CASE, "--for", "1ms", inject=["wrong n=5.."])
    assert "--for allows is spent" in result.stdout and words_of(result)["n"] == "50"


def test_growth_that_finds_nothing_or_starts_badly(bisect):
    assert "Nothing fails up to filter=6x5" in bisect(CASE, "--grow", "filter", status=1).stdout
    assert "already" in bisect(CASE, "--grow", "n", inject=["nan n=50"], status=1).stderr


def test_every_version_is_tried(bisect, tmp_path):
    for name in ["old", "new"]:
        (tmp_path / name).mkdir()
    result = bisect(CASE, "--across", "old,new", inject=["nan gemm"])
    assert result.stdout.count("nan from gemm") == 2 and words_of(result)["n"] == "50"
    assert "on no version" in bisect(CASE, "--across", "old,new", status=1).stdout


def test_interrupted_it_prints_the_best_so_far(convfuzz):
    process = convfuzz.start(
        *["bisect", "--target", "host", CASE, "--timeout", "1h"],
        *["--inject", "wrong n=30..", "--inject", "hang n=..29"],
    )
    assert "following" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 130 and "best so far: it was interrupted" in output
    assert output.splitlines()[-1].startswith("op=fwd dtype=f32 n=50 ")
    assert convfuzz.sql("SELECT state FROM runs") == [("interrupted",)]


def test_the_folder_of_reproducers(bisect, tmp_path):
    folder = tmp_path / "a/b"
    bisect(CASE, "-o", folder, inject=["wrong n=37.."])
    assert sorted(path.name for path in folder.iterdir()) == ["report.md", "repro.c", "repro.py"]
    report = (folder / "report.md").read_text()
    assert "n=37 c=1" in report and "n=50 c=4" in report and "Do not file it" in report
    assert "dtype=f32 n=37 c=1" in (folder / "repro.py").read_text()

    result = bisect(CASE, "beta=1", "-o", folder, inject=["wrong beta=1"])
    assert "No repro.py" in result.stdout and not (folder / "repro.py").exists()

    (folder / "repro.py").write_text("mine")
    assert "did not write it" in bisect(CASE, "-o", folder, status=2).stderr
    assert (folder / "repro.py").read_text() == "mine"


def test_pytorch_gets_a_case_that_it_reaches(bisect, tmp_path):
    # The second rule makes gemm the default plan only for larger batches.
    injections = ["overrun gemm", "unsupported direct n=9.."]
    result = bisect(CASE, "align=16", "-o", tmp_path / "r", inject=injections)
    assert words_of(result)["n"] == "1"
    assert re.search(r"repro.py, on the smallest .*\n  op=fwd dtype=f32 n=9 c=1 ", result.stdout)
    assert "dtype=f32 n=9 c=1 " in (tmp_path / "r/repro.py").read_text()


FUSED = "n=3 c=2 k=2 in=3 residual=inplace zscale=0 bias=1 activation=leaky slope=2 outscale=1"


def test_a_fused_case_keeps_the_steps_that_matter(bisect):
    injection = "wrong gemm bias=1 activation=relu,leaky"
    result = json.loads(bisect(FUSED, "--format", "json", inject=[injection]).stdout)
    assert result["smallest"]["case"].endswith("layout=nchw bias=1 activation=relu")
    without = {entry["step"]: entry["result"] for entry in result["without"]}
    assert without == {"all": "passes", "bias": "passes", "activation": "passes"}
    assert result["workarounds"][-1]["advice"].startswith("do not fuse")


def test_the_bare_convolution_is_tried_under_every_plan(bisect):
    result = bisect(FUSED, inject=["nan gemm graph=fused", "wrong direct graph=plain"])
    assert "under gemm" in result.stdout.splitlines()[0]
    assert "the bare convolution fails too: `wrong` under direct" in result.stdout
    assert "do not fuse" not in result.stdout and "outscale" in words_of(result)


def test_lesser_graphs_that_were_not_judged_are_left_out(bisect):
    result = bisect(
        FUSED, "--skip", "graph=plain", inject=["nan gemm bias=1 activation=relu,leaky"]
    )
    assert "- without `bias=1` it passes" in result.stdout
    assert "the bare convolution" not in result.stdout


def test_a_fault_at_the_fence_counts_as_a_crash(bisect):
    result = bisect(CASE, "--fence", "--max-crashes", 1, inject=["overread gemm n=3.."])
    assert "the crashes that --max-crashes allows are spent" in result.stdout


def test_a_failure_that_comes_only_sometimes_gets_a_rate(bisect):
    result = bisect(CASE, inject=["flaky direct n=11.."])
    words = words_of(result)
    assert (words["n"], words["c"], words["in"]) == ("11", "1", "1")
    pattern = r"in (\d+) of (\d+) executions, and (\d+) of (\d+) on .* each probe ran (\d+) times"
    failed, ran, failed_first, ran_first, repeats = map(
        int, re.search(pattern, result.stdout).groups()
    )
    assert 0 < failed < ran / 2 and 0 < failed_first < ran_first / 2 and repeats > 20


def test_no_failure_and_nothing_judged(bisect):
    assert bisect(CASE, status=1).stdout == ""
    bisect(CASE, "--skip", "n=50", status=3)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        [CASE, "--finding", 1],
        ["--finding", 1],
        ["--defect", 1],
        [CASE, "--defect", 1],
        [CASE, "--only", "k"],
        [CASE, "--only", "batch", "--grow", "n"],
        [CASE, "--grow", "dtype"],
        [CASE, "dtype=f16,f32", "--grow", "n"],
        [CASE, "--across", "."],
        [CASE, "--across", ".,missing"],
        [CASE, "--status", "pass"],
        [CASE, "--status", "excessive"],
        [CASE, "-o", "/dev/null/folder"],
    ],
)
def test_bad_usage_creates_nothing(bisect, tmp_path, arguments):
    assert len(bisect(*arguments, status=2).stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())
