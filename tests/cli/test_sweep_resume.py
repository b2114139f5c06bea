"""Nothing is lost: signals, kill -9, a full disk, shards and shared databases.

CONVFUZZ_KILLS sets how many rounds of kill -9 there are.
"""

import contextlib
import os
import random
import re
import resource
import shlex
import signal
import sqlite3
import time

import pytest

HOST = ("--target", "host", "--lanes", "2+1")
SMALL = ("op=fwd", "n=1..6", "c=2", "k=2", "in=5x5", "filter=3")
ENDLESS = ("n=1..9", "c=1..4", "k=1..4", "in=3..12", "filter=1..3", "dataseed=0..9999")
FAULTY = ("--inject", "wrong gemm n=3 c=2", "--inject", "nan direct op=wgrad k=3")
FINDINGS = "SELECT op, family, status, trials, confirmed, example FROM findings ORDER BY 1, 2, 3"


def contents(convfuzz, db):
    """What must not depend on how a run was split or disturbed."""
    queries = (
        "SELECT case_text, plan, status FROM results ORDER BY 1, 2",
        "SELECT op, dtype, family, status, sum(trials) FROM counts GROUP BY 1, 2, 3, 4",
        "SELECT name, trials, failed FROM kernels ORDER BY 1",
        "SELECT state FROM runs",
        FINDINGS,
    )
    return [convfuzz.sql(query, db=db) for query in queries]


def count(convfuzz, view, db="convfuzz.db"):
    try:
        return convfuzz.sql(f"SELECT count(*) FROM {view}", db=db)[0][0]
    except sqlite3.OperationalError:
        return 0


def wait_for_rows(convfuzz, process, view, more_than=0):
    while not (convfuzz.folder / "convfuzz.db").exists() or count(convfuzz, view) <= more_than:
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


def test_kill_9_at_any_moment_loses_and_doubles_nothing(convfuzz):
    space = ("n=1..6", "c=1..4", "k=1..3", "in=4..6", "filter=3", "--inject", "slow gemm k=1")
    sweep = ("sweep", *space, *HOST, "--devices", "0,1", *FAULTY, "--name", "night")
    began = time.monotonic()
    convfuzz(*sweep, "--db", "calm.db", status=1)
    duration = time.monotonic() - began
    calm = contents(convfuzz, "calm.db")

    # Only a kill that finds the sweep alive counts. When a run gets to its end, another begins.
    moments = random.Random(1)
    kills_left = int(os.environ.get("CONVFUZZ_KILLS", 4))
    run = 0
    while kills_left:
        run += 1
        db = f"killed-{run}.db"
        status = None
        while status != 1:
            begun = (convfuzz.folder / db).exists() and count(convfuzz, "runs", db)
            process = convfuzz.start(
                *(("sweep", "--resume", "night") if begun else sweep), "--db", db
            )
            if kills_left:
                time.sleep(moments.uniform(0, duration * 0.7))
                process.kill()
            output = process.communicate()
            status = process.returncode
            assert status in (1, -signal.SIGKILL), output
            kills_left -= status != 1
            if begun:
                assert convfuzz.sql("PRAGMA integrity_check", db=db) == [("ok",)]
        assert contents(convfuzz, db) == calm


def test_merged_shards_equal_one_run(convfuzz):
    sweep = ("sweep", "n=1..4", "c=1..3", "k=2,3", "in=4,5x6", "filter=3", *HOST, *FAULTY)
    convfuzz(*sweep, "--db", "whole.db", status=1)
    for shard in range(3):
        result = convfuzz(*sweep, "--shard", f"{shard}/3", "--db", f"{shard}.db", status=None)
        assert result.returncode in (0, 1)
        assert (
            0 < count(convfuzz, "results", f"{shard}.db") < count(convfuzz, "results", "whole.db")
        )
    convfuzz("merge", "0.db", "1.db", "2.db", "--db", "merged.db")
    assert contents(convfuzz, "merged.db") == contents(convfuzz, "whole.db")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_prints_how_to_resume_it(convfuzz, stop):
    (convfuzz.folder / "space.txt").write_text(" ".join(ENDLESS))
    (convfuzz.folder / "known.txt").write_text(
        "family=gemm op=dgrad,wgrad\n\ndefect: any\ntitle: see #1\nengines: fwd gemm\nfails: nan\n"
        "witness: op=fwd dtype=f32 c=1 k=1 in=1 filter=1\nplan: gemm\n"
    )
    options = ("--inject", "nan gemm", "--expect", "known.txt", "--name", "it's late")
    command = ("sweep", "space.txt", "--for", "1h", *HOST, *options)
    for _ in range(2):
        rows = count(convfuzz, "results") if command[1] == "--resume" else 0
        process = convfuzz.start(*command, start_new_session=True)
        wait_for_rows(convfuzz, process, "results", rows)
        os.killpg(process.pid, stop)  # as a terminal does
        output, notes = process.communicate()
        assert process.returncode == 128 + stop
        assert "interrupted after" in output and "No unexpected findings" in output
        assert convfuzz.sql("SELECT state FROM runs") == [("interrupted",)]
        command = shlex.split(re.search("to resume: convfuzz (.*)", notes)[1])
        for name in ("space.txt", "known.txt"):
            (convfuzz.folder / name).unlink(missing_ok=True)


def test_a_resumed_run_has_only_the_rest_of_its_budget(convfuzz):
    convfuzz("sweep", *ENDLESS, *HOST, "--for", "0.3s", "--name", "night")
    before = contents(convfuzz, "convfuzz.db")
    convfuzz("sweep", "--resume", "convfuzz.db:night", "--db", "unused.db")
    assert contents(convfuzz, "convfuzz.db") == before
    assert not (convfuzz.folder / "unused.db").exists()


def test_a_longer_budget_extends_a_run_and_leaves_no_gap(convfuzz):
    words = ("op=fwd", "n=1..60", "c=1", "k=1", "in=3", "filter=1", "--inject", "slow gemm")
    convfuzz("sweep", *words, *HOST, "--for", "0.2s", "--name", "night")
    assert count(convfuzz, "results") < 60 * 2
    assert "already" in convfuzz("sweep", "--resume", "night", "--for", "0.1s", status=2).stderr
    convfuzz("sweep", "--resume", "night", "--for", "1h")
    assert convfuzz.sql("SELECT count(DISTINCT n), count(*) FROM results") == [(60, 60 * 2)]


def test_the_command_to_resume_keeps_what_a_sitting_was_given(convfuzz):
    convfuzz("sweep", *ENDLESS, *HOST, "--for", "0.1s", "--name", "night")
    rows = count(convfuzz, "results")
    process = convfuzz.start("sweep", "--resume", "night", "--for", "1h", "--stop-on-hang")
    wait_for_rows(convfuzz, process, "results", rows)
    process.terminate()
    assert "--resume night --for=1h --stop-on-hang" in process.communicate()[1]


def test_a_resumed_run_keeps_its_options(convfuzz):
    sweep = ("sweep", *SMALL, *HOST, "--plans", "gemm", "--name", "night")
    convfuzz(*sweep)
    convfuzz(*sweep, "--resume", "night", "--devices", "0,1")
    for change in (("--plans", "direct"), ("--for", "1h"), ("n=7",), ("--like", "night")):
        assert change[0] in convfuzz("sweep", "--resume", "night", *change, status=2).stderr
    assert convfuzz.sql("SELECT DISTINCT run, family FROM results") == [(1, "gemm")]


def test_a_device_that_joins_a_screening_catches_up(convfuzz):
    convfuzz("sweep", *SMALL, *HOST, "--each-device", "--name", "node")
    convfuzz("sweep", "--resume", "node", "--devices", "0,1")
    assert convfuzz.sql("SELECT device, sum(trials) FROM counts GROUP BY 1") == [(0, 12), (1, 12)]


@pytest.mark.parametrize("column", ["cudnn", "driver", "gpu"])
def test_resuming_in_another_environment_is_refused(convfuzz, column):
    convfuzz("sweep", *SMALL, *HOST, "--name", "night")
    with contextlib.closing(sqlite3.connect(convfuzz.folder / "convfuzz.db")) as connection:
        connection.executescript(f"UPDATE _device SET {column} = 'last week'")
    before = convfuzz.sql("SELECT * FROM runs JOIN devices USING (run)")
    result = convfuzz("sweep", "--resume", "night", status=2)
    assert "last week" in result.stderr and len(result.stderr.splitlines()) == 1
    assert convfuzz.sql("SELECT * FROM runs JOIN devices USING (run)") == before


def test_a_running_sweep_can_be_read_and_joined_but_not_resumed(convfuzz):
    process = convfuzz.start("sweep", *ENDLESS, *HOST, "--for", "1h", "--name", "first")
    try:
        wait_for_rows(convfuzz, process, "results")
        convfuzz("sweep", *SMALL, *HOST, "--name", "second")
        assert "running" in convfuzz("query", "SELECT state FROM runs").stdout
        convfuzz("sweep", "--resume", "first", status=2)
    finally:
        process.terminate()
        process.communicate()
    assert convfuzz.sql("SELECT state FROM runs ORDER BY run") == [("interrupted",), ("done",)]
    assert convfuzz.sql("SELECT count(DISTINCT n) FROM results WHERE run = 2") == [(6,)]


def test_quarantine_outlives_a_stop_at_a_hang(convfuzz):
    hang = ("--inject", "hang gemm n=3", "--timeout", "1s", "--stop-on-hang")
    result = convfuzz("sweep", *SMALL, *HOST, *hang, "--name", "night", status=1)
    assert "to resume" in result.stderr
    convfuzz("sweep", "--resume", "night", status=1)
    assert convfuzz.sql("SELECT state FROM runs") == [("done",)]
    assert convfuzz.sql("SELECT confirmation, trials FROM findings") == [("untried", 1)]


def test_a_full_disk_stops_the_run_and_it_resumes(convfuzz):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    sweep = ("sweep", *ENDLESS, *HOST, "--cases", 1500, "--name", "night")
    result = convfuzz(*sweep, preexec_fn=limit_files, status=3)
    assert "to resume" in result.stderr and "convfuzz.db" in result.stderr.splitlines()[-1]
    assert convfuzz.sql("PRAGMA integrity_check") == [("ok",)]
    convfuzz("sweep", "--resume", "night")
    assert convfuzz.sql("SELECT count(DISTINCT case_text) FROM results") == [(1500,)]
