"""Helpers compile the mock's runtime engine, eng5, and hand its plans to the worker."""

import os
import signal
import time
from pathlib import Path

import pytest

CASE = "op=fwd c=2 k=2 in=5x5 filter=2 layout=nhwc"
RUNTIME = "SELECT DISTINCT status FROM results WHERE family = 'eng5'"
OTHERS = "SELECT DISTINCT status FROM results WHERE family LIKE 'eng%' AND family != 'eng5'"


def test_the_worker_compiles_nothing(mock, monkeypatch):
    (mock.folder / "mine").write_text(f"@tier t knobs=3 build=runtime\n{CASE} n=1..3\n")
    result = mock.sweep("./mine", fault="worker build=4000@eng5")
    assert "compiles for itself" not in result.stderr
    monkeypatch.setenv("CONVFUZZ_HELPERS", "0")
    mock.sweep("./mine", fault="helper build@eng5")
    rows = "SELECT n, plan, status FROM results WHERE run = ? ORDER BY 1, 2"
    assert mock.sql(rows, 1) == mock.sql(rows, 2)
    assert len(mock.sql(rows, 1)) == 3 * 4


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("profile=2000", "no profile of the GPU"),
        ("read profile=2000", "does not take the GPU's profile"),
        ("read profile", "no helper can compile plans (the process died of SIGSEGV"),
        ("load=2000", "a helper's plan did not load"),
    ],
)
def test_without_a_hand_off_the_worker_builds_and_says_so_once(mock, fault, said):
    result = mock.sweep(CASE, "n=1..3", "--plans", "eng5", fault=fault)
    assert result.stderr.count("compiles for itself") == 1 and said in result.stderr
    assert mock.sql("SELECT status, count(*) FROM results GROUP BY 1") == [("pass", 3)]


def test_what_helpers_refuse_the_worker_builds_without_a_word(mock):
    result = mock.sweep(CASE, "n=1..20", "--plans", "eng5", fault="helper build=3000")
    assert "compiles for itself" not in result.stderr
    assert mock.sql("SELECT status, count(*) FROM results GROUP BY 1") == [("pass", 20)]


def test_what_fails_only_as_a_helpers_plan_is_no_failure(mock):
    mock.sweep(CASE, "n=1..3", "--plans", "eng5,eng5_k2=1", fault="wrong if loaded@eng5")
    assert mock.sql("SELECT status, count(*) FROM results GROUP BY 1") == [("pass", 6)]


def test_a_failure_that_comes_and_goes_outlasts_the_workers_own_build(mock):
    flaky = ("--plans", "eng5", "--no-triage", "--inject", "flaky family=eng5")
    mock.sweep(CASE, "dataseed=1..300", *flaky, status=1)
    [(failed,)] = mock.sql("SELECT sum(failed) FROM results")
    assert failed > 45  # one execution in four fails, and twice running only one in sixteen


@pytest.mark.parametrize(
    ("own_fault", "helpers_fault"),
    [("execute=5000@eng5", ""), ("worker build=3000@eng5", ",wrong if loaded@eng5")],
)
def test_a_doubted_plan_leaves_the_rows_that_no_helper_would(
    mock, monkeypatch, own_fault, helpers_fault
):
    monkeypatch.setenv("MOCK_A", "eng5_k2=1 eng1 eng5_k2=3")
    case = "op=fwd dtype=f16 c=8 k=8 in=5x5 filter=2 layout=nhwc"
    status = int("execute" in own_fault)
    mock.sweep(case, "--no-triage", fault=own_fault + helpers_fault, status=status)
    monkeypatch.setenv("CONVFUZZ_HELPERS", "0")
    mock.sweep(case, "--no-triage", fault=own_fault, status=status)
    rows = """SELECT plan, status, reach, pytorch, xla FROM results
              WHERE run = ? AND family = 'eng5' ORDER BY 1"""
    assert mock.sql(rows, 1) == mock.sql(rows, 2)


def test_helpers_are_given_up_once_their_plan_may_have_crashed_the_worker(mock):
    result = mock.sweep(CASE, "n=1..12", "--no-triage", fault="load@eng5", status=1)
    assert result.stderr.count("a helper's build of eng5 may be to blame") == 1
    assert mock.sql("SELECT family, trials, confirmed FROM findings") == [("company", 1, 0)]
    assert mock.sql(RUNTIME) == [("pass",)]


def test_a_timed_plan_is_the_workers_own(mock, monkeypatch):
    monkeypatch.setenv("MOCK_A", "eng5")
    mock.sweep(CASE, "--timed", fault="helper build@eng5")
    assert mock.sql("SELECT status, time_us > 0 FROM results WHERE plan = 'eng5'") == [("pass", 1)]


@pytest.mark.parametrize(
    ("fault", "status", "confirmed"),
    [("build", "crash", 1), ("helper build", "crash", 0), ("wrong", "wrong", 1)],
)
def test_a_failure_is_confirmed_by_the_workers_own_build(mock, fault, status, confirmed):
    mock.sweep(CASE, "--no-triage", fault=f"{fault}@eng5", status=1)
    assert mock.sql(RUNTIME) == [(status,)] and mock.sql(OTHERS) == [("pass",)]
    assert mock.sql("SELECT example_plan, confirmed FROM findings") == [("eng5", confirmed)]


def test_a_slow_helper_costs_its_plan_and_is_no_hang(mock, monkeypatch):
    monkeypatch.setenv("CONVFUZZ_COMPILE_SECONDS", "0.2")
    monkeypatch.setenv("MOCK_A", "eng5 eng1")
    mock.sweep(CASE, "--stop-on-hang", fault="endless build@eng5")
    rows = "SELECT status, detail, reach FROM results WHERE family = 'eng5'"
    assert mock.sql(rows) == [("skipped", "compiling took too long", "default")]
    assert mock.sql(OTHERS) == [("pass",)]


def test_a_helper_that_the_system_kills_is_no_refusal_of_its_plan(mock, monkeypatch):
    monkeypatch.setenv("MOCK_A", "eng5")
    monkeypatch.setenv("MOCK_FALLBACK", "eng5")
    mock.sweep(CASE, fault="kill helper@eng5")
    rows = "SELECT plan, status, reach FROM results WHERE status != 'pass' AND plan NOT LIKE 'alg%'"
    assert mock.sql(rows) == [("eng5", "oom", "default")]


def test_a_bad_setting_is_named(mock, monkeypatch):
    monkeypatch.setenv("CONVFUZZ_HELPERS", "many")
    assert "CONVFUZZ_HELPERS must be a number" in mock.sweep(CASE, status=2).stderr


def living():
    """The parent of each process that has not ended."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        if state != "Z":
            parents[int(stat.parent.name)] = int(parent)
    return parents


def eventually(answer):
    for _ in range(600):
        if found := answer():
            return found
        time.sleep(0.1)
    raise AssertionError("it never happened")


def await_helpers(run, count):
    def helpers():
        parents = living()
        found = {pid for pid, parent in parents.items() if parents.get(parent) == run.pid}
        return found if len(found) == count else None

    try:
        return eventually(helpers)
    finally:
        run.send_signal(signal.SIGKILL)


def test_helpers_get_every_core_when_no_precompiled_plan_runs(mock):
    cores = sorted(os.sched_getaffinity(0))[:2]
    settings = {"MOCK_A": "eng5_k2=1 eng5_k2=3 eng1", "MOCK_FAULT": "endless build@eng5"}
    arguments = ["sweep", CASE, "--plans", "build=runtime", "--cudnn", mock.binary.parent]
    with mock.start(
        *arguments, env=os.environ | settings, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    ) as run:
        assert await_helpers(run, len(cores))


def test_one_job_keeps_several_helpers_busy_and_they_die_with_the_worker(mock):
    settings = {
        "MOCK_A": "eng5_k2=1 eng5_k2=3 eng1",
        "MOCK_FAULT": "endless build@eng5",
        "CONVFUZZ_HELPERS": "3",
    }
    arguments = ["sweep", CASE, "--lanes", 1, "--cudnn", mock.binary.parent]
    with mock.start(*arguments, env=os.environ | settings) as run:
        helpers = await_helpers(run, 3)
    eventually(lambda: not helpers & living().keys())


def test_a_runtime_default_is_timed_and_runs_once_under_a_budget(mock, monkeypatch):
    monkeypatch.setenv("MOCK_A", "eng5_k2=1 eng1")
    mock.sweep(CASE, "n=1..3", "--timed", "--for", "5m")
    rows = """SELECT plan, reach, count(*), count(time_us) FROM results
              WHERE build = 'runtime' OR time_us GROUP BY 1, 2"""
    assert mock.sql(rows) == [("eng5", "explicit", 3, 0), ("eng5_k2=1", "default", 3, 3)]
