"""The guided tier, and the leaving out of very slow plans."""

import json
import signal

import pytest

HOST = ("--target", "host")
TRIALS = "SELECT case_text, plan, status, detail FROM results WHERE run = ? ORDER BY 1, 2"
EXAMPLES = "SELECT kernel FROM _guide_example"


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    monkeypatch.setenv("CONVFUZZ_HOST_ENGINES", "1")


def preset(convfuzz, *lines):
    (convfuzz.folder / "mine").write_text("\n".join(lines) + "\n")
    return "./mine"


def few_cases(count, words):
    """Words that leave a generator so few cases that it ends long before any budget does."""
    fixed = "op=fwd dtype=f32 n=1 pad=0 stride=1 dilation=1 layout=nchw wlayout=nchw ylayout=nchw"
    fixed += " xgap=0 ygap=0 align=256 compute=f32 mode=xcorr alpha=1 beta=0 data=exact outtype=f32"
    fixed += " scale=none residual=none zscale=1 bias=0 activation=none"
    return f"@words {fixed} {words} dataseed=1..{count}"


def test_a_guided_tier_walks_knobs_and_is_replayed_and_leaves_its_examples(convfuzz):
    words = few_cases(40, "c=2 k=2 groups=1 in=4x4 filter=2x2")
    tier = preset(convfuzz, "@tier guided generate=guided knobs=6 build=precompiled", words)
    convfuzz("sweep", *HOST, tier, "--for", "5m", "--name", "first")
    assert convfuzz.sql("SELECT DISTINCT tier, status FROM results") == [("guided", "pass")]
    assert convfuzz.sql("SELECT count(DISTINCT plan) > 10 FROM results") == [(1,)]
    examples = convfuzz.sql(EXAMPLES)
    assert len(examples) > 10

    convfuzz("sweep", *HOST, "--like", "first", "--name", "again")
    assert convfuzz.sql(TRIALS, 1) == convfuzz.sql(TRIALS, 2)
    convfuzz("diff", "first", "again")

    # The examples outlast a merge and a prune. With none, a first case has no plan to draw near.
    (database,) = convfuzz.folder.glob("*.db")
    database.rename(convfuzz.folder / "shard")
    convfuzz("merge", "shard")
    convfuzz("prune", "first")
    assert convfuzz.sql(EXAMPLES) == examples
    preset(convfuzz, "@tier guided generate=guided knobs=6 build=precompiled", words[:-2] + "1")
    convfuzz("sweep", *HOST, tier, "--for", "5m")
    assert convfuzz.sql("SELECT max(plan != family) FROM results WHERE run = 3") == [(1,)]


def test_an_interrupted_guided_run_resumes_and_is_replayed_whole(convfuzz):
    words = few_cases(30, "c=2 k=2 groups=1 in=4x4 filter=2x2")
    tier = preset(convfuzz, "@tier guided generate=guided knobs=2 build=precompiled", words)
    options = ("--for", "5m", "--name", "first", "--lanes", 1)
    faults = ("--inject", "slow direct", "--inject", "wrong direct", "--no-triage")
    sweep = convfuzz.start("sweep", *HOST, tier, *options, *faults)
    assert any("finding 1" in line for line in sweep.stderr)
    sweep.send_signal(signal.SIGINT)
    sweep.communicate()
    assert convfuzz.sql("SELECT state FROM runs") == [("interrupted",)]
    before = set(convfuzz.sql(TRIALS, 1))
    assert convfuzz.sql(EXAMPLES)

    convfuzz("sweep", "--resume", "first", status=1)
    assert before < set(convfuzz.sql(TRIALS, 1))
    convfuzz("sweep", *HOST, "--like", "first", *faults[2:], status=1)
    assert convfuzz.sql(TRIALS, 1) == convfuzz.sql(TRIALS, 2)


@pytest.mark.parametrize("command", [("sweep", *HOST, "--cases", 5), ("list",)])
def test_it_needs_results_and_a_budget(convfuzz, command):
    result = convfuzz(*command, "nightly", "--tiers", "guided", status=2)
    assert "needs sweep --for" in result.stderr


HEAVY = "c=420 k=420 groups=420 in=1x1 filter=1x1"
SLOW = ("--inject", "slow eng0", "--plans", "build=precompiled")


def test_a_very_slow_plan_is_left_out_and_a_replay_leaves_out_the_same(convfuzz):
    tier = preset(convfuzz, "@tier any generate=random skip_slow=yes", few_cases(40, HEAVY))
    summary = convfuzz("sweep", *HOST, tier, "--for", "5m", *SLOW, "--name", "first").stdout
    [(plan, count)] = convfuzz.sql(
        "SELECT plan, count(*) FROM results WHERE status != 'pass' GROUP BY 1"
    )
    assert plan == "eng0"
    assert f"{count} trials skipped ({100 * count / 120:.1f}% of all): very slow" in summary

    convfuzz("prune", "first")
    convfuzz("sweep", *HOST, "--like", "first", "--name", "again")
    skipped = "SELECT case_text, plan FROM results WHERE run = ? AND status = 'skipped' ORDER BY 1"
    assert convfuzz.sql(skipped, 1) == convfuzz.sql(skipped, 2)
    diff = json.loads(convfuzz("diff", "first", "again", "--format", "json").stdout)
    assert diff["cases"]["compared"] == 40
    assert not any(diff["classes"].values()) and not any(diff["coverage"].values())


def test_a_finite_sweep_leaves_nothing_out(convfuzz):
    tier = preset(convfuzz, "@tier mine skip_slow=yes", f"op=fwd {HEAVY} dataseed=1..30")
    convfuzz("sweep", *HOST, tier, "--for", "5m", *SLOW)
    assert convfuzz.sql("SELECT status, count(*) FROM results GROUP BY 1") == [("pass", 90)]
