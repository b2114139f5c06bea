"""`sweep`: what it runs, what it says, and how it exits."""

import os
import pty
import re
import shlex
import signal

import pytest

HOST = ("--target", "host", "--lanes", "2+1")
UNTRIAGED = (*HOST, "--no-triage")  # so that the summary lists findings
SMALL = ("op=fwd", "n=1..6", "c=2", "k=2", "in=5x5", "filter=3")
ROWS = "SELECT case_text, plan FROM results WHERE run = ? ORDER BY 1, 2"


def printed_commands(output, name):
    return [shlex.split(line)[1:] for line in re.findall(rf"convfuzz {name} .*", output)]


def test_a_finite_space_is_swept_whole(convfuzz):
    words = ("n=1..3", "c=2,3", "k=2", "groups=1,2", "in=5x5", "filter=3")
    result = convfuzz("sweep", *words, *HOST)
    swept = convfuzz.sql("SELECT DISTINCT case_text FROM results WHERE status = 'pass'")
    assert sorted(row[0] for row in swept) == sorted(convfuzz("list", *words).stdout.splitlines())
    assert convfuzz.sql("SELECT state, target FROM runs") == [("done", "host")]
    for expected in ("27 cases", "9 combinations dropped", "No GPU or cuDNN", "No findings"):
        assert expected in result.stdout
    assert re.search(r"Checked [\d,.]+ trials/s and [\d,.]+ cases/s", result.stdout)
    assert "\033" not in result.stdout + result.stderr


def test_findings_come_worst_reach_first_and_their_commands_reproduce_them(convfuzz):
    injections = ("--inject", "nan family=gemm n=2..", "--inject", "wrong family=direct n=4")
    result = convfuzz("sweep", *SMALL, *UNTRIAGED, *injections, "--db", "my runs.db", status=1)
    found = re.findall(r"Finding \d+: (\w+) in fwd (\w+), .*, confirmed", result.stdout)
    assert found == [("wrong", "direct"), ("nan", "gemm")]
    assert convfuzz.sql("SELECT confirmed FROM findings", db="my runs.db") == [(1,), (1,)]

    for command in printed_commands(result.stdout, "check"):
        convfuzz(*command, status=1)
    assert convfuzz.sql("SELECT status, family FROM findings ORDER BY run") == found
    (bisect,) = printed_commands(result.stdout, "bisect")
    assert " n=4 " in convfuzz(*bisect).stdout.splitlines()[-1]


def test_every_kind_of_failure_is_confirmed_and_reproduced(convfuzz):
    kinds = ("crash", "error", "overrun", "unwritten", "imprecise", "unstable", "workspace")
    options = [f"--inject={kind} gemm k={k} dataseed=0" for k, kind in enumerate(kinds, 1)]
    options += ["--inject=unsupported k=8", "--max-workspace=1M", "--devices=0,1"]
    words = ("op=fwd", "c=3", "k=1..8", "in=6x6", "filter=3", "data=real", "dataseed=0..3")
    result = convfuzz("sweep", *words, *UNTRIAGED, *options, status=1)
    statuses = re.findall(r"Finding \d+: (\w+) .*, confirmed", result.stdout)
    assert sorted(statuses) == sorted((*kinds[:-1], "excessive", "noplan"))
    for status, command in zip(statuses, printed_commands(result.stdout, "check"), strict=True):
        assert status in convfuzz(*command, status=1).stdout


def test_the_summary_stays_short_however_much_fails(convfuzz):
    kinds = ("unstable", "wrong")
    options = [f"--inject={kind} gemm n={n}" for n, kind in enumerate(kinds, 1)]
    options += [f"--inject={kind} direct n={n}" for n, kind in enumerate(kinds, 4)]
    result = convfuzz("sweep", *SMALL[1:], "data=real", *UNTRIAGED, *options, status=1)
    assert "12 findings, worst reach first. Not shown: 4" in result.stdout
    assert len(result.stdout.splitlines()) < 55


def test_a_failure_that_stays_on_one_device_is_reported_as_its_own(convfuzz):
    injections = ("--inject", "wrong family=direct device=1", "--inject", "nan family=gemm")
    result = convfuzz(
        "sweep", *SMALL, *HOST, "--devices", "0,1", "--each-device", *injections, status=1
    )
    assert convfuzz.sql("SELECT status, confirmed, only_device FROM findings ORDER BY 1") == [
        ("nan", 1, None),
        ("wrong", 1, 1),
    ]
    assert "only on device 1" in result.stdout
    convfuzz(*printed_commands(result.stdout, "check")[0], status=1)
    assert convfuzz.sql(
        "SELECT device, count(DISTINCT case_text) FROM results WHERE run = 1 GROUP BY 1"
    ) == [(0, 6), (1, 6)]


def test_only_failures_that_were_not_expected_set_the_exit_status(convfuzz):
    (convfuzz.folder / "known.txt").write_text("# since spring\nfamily=gemm n=..3 status=nan\n")
    sweep = ("sweep", *SMALL, *UNTRIAGED, "--expect", "known.txt", "--inject")
    assert "nan in fwd gemm" in convfuzz(*sweep, "nan family=gemm n=2,3").stdout
    assert "not expected" in convfuzz(*sweep, "nan family=gemm n=2..4", status=1).stdout
    assert convfuzz.sql("SELECT expected FROM findings ORDER BY run") == [(1,), (0,)]


def test_what_was_skipped_or_quarantined_is_shown(convfuzz):
    injection = ("--inject", "crash family=gemm")
    words = ("op=fwd", "n=1..30", "c=1", "k=1", "in=3", "filter=1")
    result = convfuzz("sweep", *words, *HOST, "--skip", "direct n=1", *injection, status=1)
    assert re.search(r"1 trial skipped: .*--skip", result.stdout)
    assert re.search(r"quarantined: .*gemm", result.stdout)


@pytest.mark.parametrize(
    "options, reason",
    [
        (("--plans", "family=eng9"), "no plan matched --plans"),
        (("--skip", "n=1.."), "skipped"),
        (("--inject", "unsupported gemm", "--plans", "gemm"), "unsupported"),
    ],
)
def test_judging_nothing_is_no_success(convfuzz, options, reason):
    result = convfuzz("sweep", *SMALL, *HOST, *options, status=None)
    assert result.returncode == 3 and reason in result.stderr.splitlines()[-1]
    assert "No findings" not in result.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ("c=3", "k=2", "groups=2", "in=5", "filter=1"),
        ("missing.txt",),
        (*SMALL, "--expect", "missing.txt"),
        (*SMALL, "--plans", "famly=gemm"),
        (*SMALL, "--plans", "n=" + ",".join(map(str, range(1, 400)))),
        (*SMALL, "--shard", "3/3"),
        ("--like", "nothing"),
        ("--resume", "nothing"),
    ],
)
def test_bad_input_gets_one_line_and_creates_nothing(convfuzz, arguments):
    result = convfuzz("sweep", *arguments, *HOST, status=2)
    assert len(result.stderr.splitlines()) == 1 and not result.stdout
    assert not list(convfuzz.folder.iterdir())


def test_a_file_that_is_not_ours_is_bad_input_even_with_no_gpu(convfuzz):
    (convfuzz.folder / "thesis.txt").write_text("chapter one\n" * 100)
    convfuzz("sweep", *SMALL, "--db", "thesis.txt", status=2)
    assert (convfuzz.folder / "thesis.txt").read_text() == "chapter one\n" * 100


def test_a_run_that_ended_on_time_can_be_repeated_and_compared(convfuzz):
    endless = ("n=1..9", "c=1..9", "k=1..9", "in=3..12x3..12", "filter=1..3", "dataseed=0..9999")
    old = convfuzz("sweep", *endless, *HOST, "--for", "0.3s", "--name", "old", "--db", "old.db")
    convfuzz("sweep", "--like", "old.db:old", *HOST, "--name", "new")
    assert convfuzz.sql(ROWS, 1) == convfuzz.sql(ROWS, 1, db="old.db")
    assert f"{len(set(case for case, _ in convfuzz.sql(ROWS, 1))):,} case" in old.stdout
    convfuzz("diff", "old.db:old", "new", "--min-compared", "100")


def test_jobs_caught_by_the_end_are_no_part_of_the_run(convfuzz):
    words = ("op=fwd", "n=1..99", "c=1..9", "k=1", "in=3", "filter=1", "--plans", "reach=default")
    slow = ("--timed", "--inject", "slow direct", "--for", "1s", "--name", "old")
    assert "unfinished when the time ran out" in convfuzz("sweep", *words, *HOST, *slow).stdout
    convfuzz("sweep", "--like", "old", *HOST)
    assert convfuzz.sql(ROWS, 2) == convfuzz.sql(ROWS, 1)


def test_a_hang_at_the_end_is_waited_for(convfuzz):
    hang = ("--inject", "hang gemm", "--timeout", "4.5s")
    result = convfuzz("sweep", *SMALL, *UNTRIAGED, "--for", "1s", *hang, status=1)
    assert re.search(r"Finding \d+: hang", result.stdout)


def test_like_keeps_the_plan_selection_but_runs_what_was_skipped(convfuzz):
    convfuzz("sweep", *SMALL, *HOST, "--plans", "family=gemm", "--skip", "n=2", "--name", "old")
    for shard in ("0/2", "1/2"):
        convfuzz("sweep", "--like", "old", *HOST, "--shard", shard)
    assert sorted(convfuzz.sql(ROWS, 2) + convfuzz.sql(ROWS, 3)) == convfuzz.sql(ROWS, 1)
    assert convfuzz.sql("SELECT DISTINCT family, status FROM results WHERE run > 1") == [
        ("gemm", "pass")
    ]
    assert "--cases" in convfuzz("sweep", "--like", "old", "--cases", 3, status=2).stderr


def test_a_long_rule_of_plans_is_kept_whole(convfuzz):
    families = ",".join(f"eng{index}" for index in range(100))
    convfuzz("sweep", *SMALL, *HOST, "--timed", "--plans", f"family={families},gemm")
    convfuzz("sweep", "--like", "1", *HOST)
    assert convfuzz.sql("SELECT run, family, count(*) FROM results GROUP BY 1, 2") == [
        (1, "gemm", 6),
        (2, "gemm", 6),
    ]


def test_an_injection_that_exact_data_would_hide_says_so(convfuzz):
    assert "need data=real" in convfuzz("sweep", *SMALL, *HOST, "--inject", "imprecise").stderr


def test_only_default_plans_are_timed(convfuzz):
    convfuzz("sweep", *SMALL, *HOST)
    convfuzz("sweep", *SMALL, *HOST, "--timed", "--name", "timed")
    convfuzz("sweep", "--like", "timed", *HOST, "--plans", "reach=default")
    assert convfuzz.sql(ROWS, 2) == convfuzz.sql(ROWS, 1)
    assert convfuzz.sql(
        "SELECT run, reach, count(*) FROM results WHERE time_us > 0 GROUP BY 1, 2"
    ) == [(2, "default", 6), (3, "default", 6)]


def test_a_large_timed_case_does_not_stop_its_tier_for_the_night(convfuzz):
    (convfuzz.folder / "night").write_text(
        "@tier layers share=1000000 timed=yes\n"
        "op=fwd dtype=f32 n=1,2 c=1 k=1 in=20000000 filter=1\n"
        "@tier others share=1\nop=fwd dtype=f32 n=1..40 c=1 k=1 in=1..25 filter=1\n"
    )
    only = "--plans", "build=precompiled", "--skip", "in=20000000"
    convfuzz("sweep", "./night", "--for", "10m", *HOST, *only)
    last_chosen = "SELECT name FROM _job JOIN _tier ON id = tier ORDER BY case_id DESC LIMIT 1"
    assert convfuzz.sql(last_chosen) == [("others",)]


def test_keep_summary_keeps_failures_and_default_plans(convfuzz):
    convfuzz("sweep", *SMALL, *HOST, "--keep", "summary", "--inject", "nan gemm n=2", status=1)
    assert convfuzz.sql("SELECT DISTINCT n, status FROM results WHERE reach != 'default'") == [
        (2, "nan")
    ]
    assert convfuzz.sql("SELECT sum(trials) > 7 FROM counts") == [(1,)]


def test_a_terminal_gets_a_panel_that_is_gone_at_the_end(convfuzz):
    master, terminal = pty.openpty()
    process = convfuzz.start(
        *("sweep", "--for", "1h", *HOST, "--inject", "wrong gemm"),
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": "1"},
    )
    os.close(terminal)
    screen = b""
    while not re.search(rb"trials/s.*\d: wrong in gemm", screen, re.DOTALL):
        screen += os.read(master, 65536)
    process.terminate()
    while b"to resume" not in screen:
        screen += os.read(master, 65536)
    process.communicate()
    os.close(master)
    assert b" left" in screen and not re.search(rb"\033\[\d*m", screen)
    assert b"trials/s" not in screen.rpartition(b"\033[J")[2]


def test_a_case_that_takes_the_device_alone_waits_for_others_like_it(convfuzz):
    lines = ["op=fwd c=65 k=65 groups=65", "op=dgrad c=2 k=2", "op=wgrad c=2 k=2"]
    (convfuzz.folder / "cases").write_text("".join(f"{line} in=4 filter=3\n" for line in lines))
    flags = ("--lanes", "1", "--no-triage", "--inject", "wrong gemm")
    convfuzz("sweep", "./cases", *HOST, *flags, status=1)
    assert convfuzz.sql("SELECT op FROM findings ORDER BY id") == [("dgrad",), ("wgrad",), ("fwd",)]


def test_a_held_case_does_not_wait_for_the_end_of_the_budget(convfuzz):
    held, rest = "op=fwd c=65 k=65 groups=65 in=4", "c=2 k=2 in=4 dataseed=1..99999999"
    (convfuzz.folder / "cases").write_text(f"@tier held\n{held}\n@tier rest\n{rest}\n")
    fault = ("--inject", "wrong gemm groups=65")
    sweep = convfuzz.start("sweep", "./cases", "--for", "2m", *UNTRIAGED, *fault)
    assert any("finding 1" in line for line in sweep.stderr)
    sweep.send_signal(signal.SIGINT)
    sweep.communicate()
    assert convfuzz.sql("SELECT spent_seconds < 120 FROM _part") == [(1,)]
