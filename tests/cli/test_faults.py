"""Crashes, hangs and lost workers, with real workers on the host target."""

import contextlib
import os
import re
import resource
import signal
import sqlite3
import time
from pathlib import Path

import pytest

HOST = ("--target", "host")
SPACE = ("op=fwd,dgrad", "c=2", "k=2", "in=5x5", "filter=2")
FAULT_ROWS = "SELECT op, n, plan, status FROM results WHERE failed ORDER BY 1, 2"
STATUS_COUNTS = "SELECT status, count(*) FROM results WHERE plan IN ('direct', 'gemm') GROUP BY 1"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def stat_of(pid):
    """The fields after the name: state, parent, and so on. Empty once it is gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def workers_of(process):
    """Its children that are running lanes."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        fields = stat_of(entry.name)
        if fields[1:2] == [str(process.pid)] and int(fields[17]) > 2:
            found.append(int(entry.name))
    return found


def has_devices(convfuzz):
    with contextlib.suppress(sqlite3.Error):
        return (convfuzz.folder / "convfuzz.db").exists() and convfuzz.sql("SELECT 1 FROM devices")
    return False


def is_gone(pid):
    return stat_of(pid)[:1] in ([], ["Z"])


@pytest.fixture
def start(convfuzz):
    """Starts a sweep in a process group of its own, and waits for its run to begin."""
    started = []

    def start_sweep(*args, devices=1):
        process = convfuzz.start(
            "sweep", *HOST, "--devices", f"0..{devices - 1}", *args, start_new_session=True
        )
        started.append(process)
        wait_for(lambda: has_devices(convfuzz))
        wait_for(lambda: len(workers_of(process)) == devices)
        return process

    yield start_sweep
    for process in started:
        process.kill()
        process.communicate()


def test_exactly_the_injected_faults_are_blamed_on_four_devices(convfuzz):
    convfuzz(
        "sweep", *HOST, *SPACE, "n=1..24", "--devices", "0,1,2,3", "--timeout", "2s",
        "--inject", "crash op=fwd plan=gemm n=3,4,17",
        "--inject", "crash op=fwd plan=direct n=4,9",
        "--inject", "hang op=dgrad plan=gemm n=6",
        status=1,
    )  # fmt: skip
    assert sorted(convfuzz.sql(FAULT_ROWS)) == [
        ("dgrad", 6, "gemm", "hang"),
        ("fwd", 3, "gemm", "crash"),
        ("fwd", 4, "direct", "crash"),
        ("fwd", 4, "gemm", "crash"),
        ("fwd", 9, "direct", "crash"),
        ("fwd", 17, "gemm", "crash"),
    ]
    rows = convfuzz.sql("SELECT op, n, plan, status FROM results WHERE plan IN ('direct', 'gemm')")
    assert len({row[:3] for row in rows}) == len(rows) == 2 * 24 * 2
    for op, n, plan, status in rows:
        quarantined = op == "dgrad" and (plan == "gemm" or n == 6)
        assert status in ("pass", "crash", "hang") or (status == "skipped" and quarantined)
    assert convfuzz.sql("SELECT DISTINCT confirmed FROM findings") == [(1,)]


def test_a_family_that_keeps_crashing_is_quarantined(convfuzz):
    result = convfuzz(
        "sweep", *HOST, *SPACE, "n=1..20", "--inject", "crash op=fwd plan=gemm", status=1
    )
    assert "quarantined for this run: op=fwd family=gemm" in result.stderr
    assert convfuzz.sql(
        "SELECT op, plan, status, count(*) FROM results WHERE plan IN ('direct', 'gemm') "
        "GROUP BY 1, 2, 3"
    ) == [
        ("dgrad", "direct", "pass", 20),
        ("dgrad", "gemm", "pass", 20),
        ("fwd", "direct", "pass", 20),
        ("fwd", "gemm", "crash", 5),
        ("fwd", "gemm", "skipped", 15),
    ]


def test_a_quarantine_spares_the_cases_that_are_unlike_those_that_crashed(convfuzz):
    words = (*SPACE[1:], "op=fwd", "n=1..12", "align=4,16", "layout=nchw,nhwc")
    result = convfuzz(
        "sweep", *HOST, *words, "--no-triage", "--inject", "crash gemm align=..8", status=1
    )
    assert re.findall("quarantined: (.*)", result.stdout) == [
        "op=fwd family=gemm dtype=f32 rank=2 align=..8"
    ]
    assert convfuzz.sql(
        "SELECT DISTINCT align, status FROM results WHERE plan = 'gemm' ORDER BY 1, 2"
    ) == [(4, "crash"), (4, "skipped"), (16, "pass")]


def test_one_crashing_device_takes_no_family_from_the_other(convfuzz):
    words = (*SPACE[1:], "op=fwd", "n=1..30", "--devices", "0,1", "--each-device")
    result = convfuzz("sweep", *HOST, *words, "--inject", "crash gemm device=1", status=1)
    assert "only on device 1" in result.stdout
    assert convfuzz.sql(
        "SELECT device, status, count(*) FROM results WHERE plan = 'gemm' GROUP BY 1, 2"
    ) == [(0, "pass", 30), (1, "crash", 5), (1, "skipped", 25)]


FLEET = (*HOST, "op=fwd", "c=2", "k=2", "in=1", "--devices", "0..3", "--timeout", "1s")


def test_one_hanging_device_is_blamed_and_hides_nothing_on_the_others(convfuzz):
    result = convfuzz(
        "sweep", *FLEET, "n=1..40", "--each-device",
        "--inject", "hang gemm device=3", "--inject", "wrong gemm device=2 n=30..",
        status=1,
    )  # fmt: skip
    assert "quarantined: op=fwd family=gemm device=3" in result.stdout
    assert convfuzz.sql("SELECT status, confirmation, only_device FROM findings ORDER BY 1") == [
        ("hang", "one_gpu", 3),
        ("wrong", "one_gpu", 2),
    ]
    assert convfuzz.sql("SELECT DISTINCT device FROM results WHERE status = 'skipped'") == [(3,)]
    assert convfuzz.sql("SELECT count(*) FROM results WHERE status = 'wrong'") == [(11,)]


@pytest.mark.parametrize("words", [["--each-device"], []], ids=["each", "shared"])
def test_a_hang_of_the_library_is_reproduced_once_and_blames_no_device(convfuzz, words):
    result = convfuzz("sweep", *FLEET, "n=1..40", *words, "--inject", "hang gemm n=5..", status=1)
    assert result.stderr.count("hang in gemm, alone") == 1
    assert result.stderr.count(": a hang with ") <= 4
    assert ("op=fwd family=gemm",) in convfuzz.sql("SELECT rule FROM quarantines")
    assert convfuzz.sql("SELECT status, only_device FROM findings") == [("hang", None)]


def test_a_second_hanging_device_takes_the_blame_off_the_first(convfuzz):
    result = convfuzz(
        "sweep", *FLEET, "n=1..40", "--each-device",
        "--inject", "hang gemm device=3", "--inject", "hang gemm device=1 n=30..",
        status=1,
    )  # fmt: skip
    assert result.stderr.count("hang in gemm, alone") == 1
    assert convfuzz.sql("SELECT device FROM results WHERE failed ORDER BY 1") == [(1,), (3,)]
    [(only_device, note)] = convfuzz.sql("SELECT only_device, note FROM findings")
    assert only_device is None and "not tried alone" in note


def test_a_crash_that_nothing_repeats_is_stored_with_its_company(convfuzz, start):
    process = start(*SPACE[1:], "op=fwd", "n=1..60", "--inject", "slow plan=gemm")
    wait_for(lambda: convfuzz.sql("SELECT 1 FROM results"))
    os.kill(workers_of(process)[0], signal.SIGABRT)
    summary, errors = process.communicate(timeout=120)
    assert process.returncode == 1, errors
    assert "it failed only in company" in summary
    assert "convfuzz query finding 1" in summary
    assert "bisect" not in summary
    [(family, confirmed, example, note)] = convfuzz.sql(
        "SELECT family, confirmed, example, note FROM findings"
    )
    assert (family, confirmed) == ("company", 0)
    assert example in note
    assert convfuzz.sql(STATUS_COUNTS) == [("pass", 60 * 2)]


def test_a_quarantine_of_the_heuristics_leaves_the_named_plans(convfuzz):
    convfuzz("sweep", *HOST, *SPACE, "n=1,2", "--each-device", "--name", "night")
    with contextlib.closing(sqlite3.connect(convfuzz.folder / "convfuzz.db")) as connection:
        connection.executescript(
            "INSERT INTO _quarantine (run, rule) VALUES (1, 'op=fwd family=heuristics')"
        )
    convfuzz("sweep", "--resume", "night", "--devices", "1")
    assert convfuzz.sql(
        "SELECT DISTINCT plan, reach, status FROM results WHERE device = 1 AND op = 'fwd' "
        "ORDER BY 1"
    ) == [
        ("direct", "explicit", "pass"),
        ("gemm", "explicit", "pass"),
        ("heuristics", "default", "skipped"),
    ]


def test_free_mem_runs_every_case_and_exits_cleanly(convfuzz):
    convfuzz("sweep", *HOST, *SPACE, "--plans", "build=precompiled", "--free-mem", "64")
    assert convfuzz.sql(STATUS_COUNTS) == [("pass", 2 * 2)]


def test_stop_on_hang_records_the_first_hang_unconfirmed(convfuzz):
    convfuzz(
        "sweep", *HOST, *SPACE, "n=1..20", "--timeout", "2s", "--stop-on-hang",
        "--inject", "hang op=fwd plan=gemm n=2..",
        status=1,
    )  # fmt: skip
    [(plan, status, detail)] = convfuzz.sql("SELECT plan, status, detail FROM results WHERE failed")
    assert (plan, status) == ("gemm", "hang")
    assert "not tried alone; the likeliest of 2 in flight was executing for " in detail
    assert convfuzz.sql("SELECT confirmed FROM findings") == [(0,)]
    assert convfuzz.sql("SELECT count(*) FROM results WHERE op = 'fwd' AND n = 20") == [(0,)]


def test_stop_on_hang_keeps_the_whole_company_and_blames_its_oldest(convfuzz):
    result = convfuzz(
        "sweep", *HOST, *SPACE[1:], "op=fwd", "n=1..16", "--lanes", "16+1", "--timeout", "3s",
        "--stop-on-hang", "--inject", "hang plan=gemm",
        status=1,
    )  # fmt: skip
    [(example, note)] = convfuzz.sql("SELECT example, note FROM findings")
    steps = re.findall(
        r"executing for (\S+) s: direct, gemm \(in its call\) of ([^;]*) \(last", note
    )
    assert note.count("(last kernel: host_store_f32)") == 16
    assert {int(re.search(r" n=(\d+)", case)[1]) for _, case in steps} == set(range(1, 17))
    ages = [float(age) for age, _ in steps]
    assert ages == sorted(ages, reverse=True)
    assert steps[0][1] == example
    assert all(case in result.stderr for _, case in steps)


def test_an_interrupted_stall_is_told_with_its_company(start):
    process = start(*SPACE[1:], "op=fwd", "n=1,2", "--inject", "hang plan=gemm", "--timeout", "1h")
    assert any("device 0 has stood still for" in line for line in process.stderr)
    process.terminate()
    summary, _ = process.communicate(timeout=60)
    assert "Device 0 may have hung" in summary
    steps = re.findall(r"executing for \S+ s: direct, gemm \(in its call\) of .* n=(\d)", summary)
    assert sorted(steps) == ["1", "2"]


def test_a_hang_whose_deadline_falls_after_the_end_is_not_missed(convfuzz):
    convfuzz(
        "sweep", *HOST, *SPACE, "n=1..9", "--for", "2s", "--timeout", "6s",
        "--inject", "hang plan=gemm",
        status=1,
    )  # fmt: skip
    assert convfuzz.sql("SELECT family, status, confirmed FROM findings") == [("gemm", "hang", 0)]


def test_hung_workers_do_not_outlive_a_killed_supervisor(start):
    process = start(*SPACE, "n=1..9", "--inject", "hang plan=gemm", "--timeout", "1h", devices=2)
    workers = workers_of(process)
    os.kill(workers[0], signal.SIGSTOP)  # so that it cannot notice the closed socket
    process.kill()
    wait_for(lambda: all(map(is_gone, workers)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_every_process_is_not_a_crash(convfuzz, start, number):
    process = start(*SPACE, "n=1..9", "--inject", "hang plan=gemm", "--timeout", "1h")
    [worker] = workers_of(process)
    os.kill(worker, number)
    os.killpg(process.pid, number)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert "in flight" not in errors
    assert is_gone(worker)
    assert convfuzz.sql(FAULT_ROWS) == []


def test_a_worker_killed_from_outside_costs_no_result(convfuzz, start):
    process = start(*SPACE, "n=1..40", "--inject", "slow plan=gemm")
    os.kill(workers_of(process)[0], signal.SIGKILL)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert "SIGKILL" in errors
    assert convfuzz.sql(STATUS_COUNTS) == [("pass", 2 * 40 * 2)]


def test_a_device_without_a_worker_is_retired_and_the_other_finishes(convfuzz, start):
    process = start(*SPACE, "n=1..60", "--inject", "slow plan=gemm", devices=2)
    resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (4, 4))  # no new worker can start
    os.kill(workers_of(process)[0], signal.SIGKILL)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 3, errors
    assert "was retired: cannot start a worker" in errors
    assert convfuzz.sql(STATUS_COUNTS) == [("pass", 2 * 60 * 2)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--plans", "famly=gemm"), "--plans: "),
        (("--skip", "status=wrong"), "not known before a trial runs"),
        (("--inject", "crush n=1"), "crash"),
        (("--inject", "crash n=x"), "--inject"),
        (("--expect", "missing.txt"), "missing.txt"),
        (("--cudnn", "."), "--cudnn has no use with --target host"),
        (("--target", "cudnn", "--cudnn", "missing"), "No such file"),
    ],
)
def test_bad_options_create_nothing(convfuzz, words, message):
    result = convfuzz("sweep", *HOST, *SPACE, *words, status=2)
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert list(convfuzz.folder.iterdir()) == []


def test_a_folder_without_cudnn_creates_nothing(convfuzz):
    result = convfuzz("sweep", *SPACE, "--cudnn", ".", status=3)
    assert "no cuDNN there" in result.stderr
    assert list(convfuzz.folder.iterdir()) == []
