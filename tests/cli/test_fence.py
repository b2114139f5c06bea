"""--fence, on the host target: a stray read that changes no result."""

import shlex

import pytest

HOST = ["--target", "host", "--lanes", 2]
CASE = "op=fwd c=2 k=2 in=5x5 filter=2"
STRAY = ["--inject", "overread gemm n=3.."]
FAILED = "SELECT n, plan, status FROM results WHERE failed AND run = ? ORDER BY n"
FAULTS = [(3, "gemm", "overrun"), (4, "gemm", "overrun")]


@pytest.fixture
def tiers(convfuzz):
    """A file with a fenced tier of f32 cases, and a plain one of f64 cases."""
    (convfuzz.folder / "tiers.txt").write_text(
        f"@tier near fenced=yes\n{CASE} dtype=f32 n=1..400\n@tier far\n{CASE} dtype=f64 n=1..12\n"
    )
    return "tiers.txt"


def test_sound_plans_pass_at_every_alignment(convfuzz):
    space = "dtype=f16,f64 c=3 k=2 in=5x3 filter=2 align=8,4096 xgap=0,1x0x2x0 beta=0,1"
    convfuzz("sweep", space, "--fence", *HOST)
    assert convfuzz.sql("SELECT status, count(*) FROM results GROUP BY 1") == [("pass", 96)]


def test_only_the_fence_shows_a_stray_read_and_a_replay_keeps_it(convfuzz):
    options = [*HOST, *STRAY, "--no-triage"]
    convfuzz("sweep", CASE, "n=1..4", *options)
    convfuzz("sweep", CASE, "n=1..4", "--fence", *options, status=1)
    convfuzz("sweep", "--like", 2, *options, status=1)
    assert convfuzz.sql(FAILED, 2) == convfuzz.sql(FAILED, 3) == FAULTS
    assert convfuzz.sql("SELECT count(*) FROM results WHERE run = 2 AND status = 'pass'") == [(6,)]
    findings = "SELECT error_class, confirmed FROM findings WHERE run = 2"
    assert convfuzz.sql(findings) == [("at the fence", 1)]
    listed = convfuzz("query", "failures", "--where", "fenced=yes").stdout
    assert listed.count("overrun") == 4  # of runs 2 and 3


@pytest.mark.parametrize("plan", ["gemm", "direct"])
def test_a_run_without_the_fence_neither_fixes_a_fault_nor_makes_it_new(convfuzz, plan):
    stray = ["--inject", f"overread {plan}"]
    convfuzz("sweep", CASE, *HOST, "--no-triage", "--fence", *stray, status=1)
    convfuzz("sweep", CASE, *HOST, *stray)
    convfuzz("sweep", CASE, *HOST, "--fence")
    diffs = {
        (old, new): convfuzz("diff", old, new, status=None).stdout.lower()
        for old, new in [(1, 2), (2, 1), (1, 3), (3, 1)]
    }
    assert "fixed" in diffs[1, 3] and "fixed" not in diffs[1, 2]
    assert "regressed" in diffs[3, 1] and "regressed" not in diffs[2, 1]


def test_a_resumed_run_stays_fenced(convfuzz):
    convfuzz("sweep", CASE, "n=1..3 dataseed=1..3000", *HOST, "--fence", "--for", "0.3s")
    [(before,)] = convfuzz.sql("SELECT count(*) FROM results")
    [(spent,)] = convfuzz.sql("SELECT seconds FROM runs")
    convfuzz("sweep", "--resume", 1, "--for", f"{spent + 0.5:.1f}s")
    assert convfuzz.sql("SELECT count(*) FROM results") > [(before,)]
    assert convfuzz.sql("SELECT DISTINCT fenced FROM _selection") == [(1,)]


@pytest.mark.parametrize("damage", ["crash", "overrun"])
def test_what_fails_without_the_fence_is_not_put_down_to_it(convfuzz, damage):
    inject = ["--inject", f"{damage} gemm", "--inject", "overread gemm"]
    convfuzz("sweep", CASE, "--fence", "--no-triage", *HOST, *inject, status=1)
    findings = "SELECT status, error_class = 'at the fence' FROM findings"
    assert convfuzz.sql(findings) == [(damage, 0)]


def test_a_tiers_fault_is_triaged_and_every_command_for_it_keeps_the_fence(convfuzz):
    (convfuzz.folder / "near.txt").write_text(f"@tier near fenced=yes\n{CASE} n=1..4\n")
    summary = convfuzz("sweep", "near.txt", *HOST, *STRAY, status=1).stdout
    [(defect, rule)] = convfuzz.sql("SELECT id, rule FROM defects")
    assert {"n=3..", "fenced=yes"} <= set(rule.split())
    check = summary.replace("\\\n", " ").split("convfuzz check ")[1].splitlines()[0]
    assert "only under --fence" in convfuzz("check", *shlex.split(check), status=1).stdout
    (convfuzz.folder / "layer.txt").write_text(f"{CASE} n=4\n")
    audit = convfuzz("audit", "layer.txt", "--db", "convfuzz.db", status=1).stdout
    assert "--fence" in audit
    shrunk = convfuzz("bisect", "--defect", defect, *HOST, *STRAY).stdout
    assert " n=3 c=1 k=1 " in shrunk.splitlines()[-1]


def test_its_quarantine_spares_the_trials_that_are_not_fenced(convfuzz, tiers):
    convfuzz("sweep", tiers, "n=1..12", *HOST, *STRAY, "--no-triage", status=1)
    gemm = "SELECT DISTINCT tier, status FROM results WHERE plan = 'gemm' AND n > 2 ORDER BY 1, 2"
    assert convfuzz.sql(gemm) == [("far", "pass"), ("near", "overrun"), ("near", "skipped")]


def test_under_stop_on_hang_the_tier_ends_after_three_faults_and_none_is_shrunk(convfuzz, tiers):
    result = convfuzz("sweep", tiers, "--for", "1m", "--stop-on-hang", *HOST, *STRAY, status=1)
    assert "nothing more is fenced" in result.stderr
    assert result.stderr.count("overrun in gemm, alone") == 3
    assert convfuzz.sql("SELECT trials FROM defects") == [(3,)]
    cases = dict(convfuzz.sql("SELECT tier, count(DISTINCT case_text) FROM results GROUP BY 1"))
    assert cases["far"] == 12 and cases["near"] < 40
