"""`query`, and the examples of docs/database.md, on two real runs of the host target."""

import contextlib
import csv
import fcntl
import io
import json
import os
import pty
import re
import shlex
import shutil
import signal
import struct
import termios

import pytest
from conftest import Convfuzz

SPACE = "dtype=f16,f32 n=1..3 c=4 k=4 in=8x8 filter=3 data=exact,real"  # 36 cases of 2 plans
FAULTS = [
    *("--inject", "wrong op=fwd n=2.. plan=gemm"),
    *("--inject", "overrun op=wgrad dtype=f16 n=1 plan=direct"),
    *("--inject", "workspace op=dgrad n=1 plan=gemm"),
    *("--skip", "op=dgrad n=3"),
]
SMALLEST = "n=1 c=4 k=4 groups=1 in=8x8 filter=3x3 pad=0x0 stride=1x1 dilation=1x1 layout=nchw"
OVERRUN = f"op=wgrad dtype=f16 {SMALLEST}"
MANUAL = (Convfuzz.root / "docs/database.md").read_text()


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    run = Convfuzz(tmp_path_factory.mktemp("runs"))
    sweep = ["sweep", "--target", "host", "--devices", "0,1", SPACE]
    run(*sweep, "--name", "before", "--max-time", "100s")
    run(*sweep, "--name", "after", *FAULTS, status=1)
    return run.folder / "convfuzz.db"


@pytest.fixture
def ask(convfuzz, database):
    shutil.copy(database, convfuzz.folder)
    return lambda *words: json.loads(convfuzz("query", *words, "--format", "json").stdout)


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_a_bare_query_lists_what_the_manual_does_and_needs_no_database(convfuzz):
    names = [row["query"] for row in json.loads(convfuzz("query", "--format", "json").stdout)]
    assert sorted(re.findall(r"`([a-z-]+) (?:\[RUN\]|ID|CASE)`", MANUAL)) == sorted(names)
    assert "no such database" in convfuzz("query", "runs", status=2).stderr
    assert not list(convfuzz.folder.iterdir())


def test_runs_and_their_counts(ask):
    assert pick(ask("runs"), "name", "state", "target", "injected", "trials", "findings") == [
        ("before", "done", "host", 0, 72, 0),
        ("after", "done", "host", 1, 72, 2),
    ]
    assert pick(ask("summary", "convfuzz.db:after"), "status", "trials") == [
        ("pass", 54),
        ("skipped", 8),
        ("wrong", 8),
        ("overrun", 2),
    ]
    assert pick(ask("skipped"), "run", "trials") == [(2, 8)]
    devices = ask("devices", "2")
    assert pick(devices, "device") == [(0,), (1,)]
    assert [sum(row[key] for row in devices) for key in ("trials", "failed")] == [72, 10]


def test_findings_and_failures(ask):
    first, second = ask("findings")
    assert (first["reach"], first["example"], second["trials"]) == ("default", OVERRUN, 8)
    (full,) = ask("finding", second["id"], "--db", "./convfuzz.db")
    assert (full["cases"], full["plans"], full["confirmed"]) == (8, "gemm", 1)
    assert full["shrink_with"] == f"convfuzz bisect --db ./convfuzz.db --finding {second['id']}"
    assert sorted(pick(ask("failures"), "status")) == [("overrun",)] * 2 + [("wrong",)] * 8
    assert ask("failures", "before") == []
    assert len(ask("failures", "--limit", "3")) == 3


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("worst-error", "max_rel_err"),
        ("largest-workspace", "workspace_bytes"),
        ("slowest", "time_us"),
    ],
)
def test_rankings(ask, convfuzz, name, column):
    best = convfuzz.sql(f"SELECT {column} FROM results ORDER BY 1 DESC")
    assert pick(ask(name), column) == best[:20]
    assert pick(ask(name, "--limit", "25"), column) == best[:25]


def test_coverage_shows_what_was_not_reached(ask):
    rows = ask("coverage", "after")
    engines = {(r["op"], r["dtype"]): (r["listed"], r["built"], r["checked"]) for r in rows}
    assert len(engines) == 12
    assert (engines["fwd", "f16"], engines["fwd", "f64"]) == ((2, 2, 2), (2, 0, 0))
    assert sum(row["trials_checked"] for row in rows) == 64
    narrower = ask("coverage", "after", "--where", "dtype=f16")
    assert 0 < narrower[0]["triples_percent"] < rows[0]["triples_percent"] < 100


def test_history_takes_a_case_as_people_type_it(ask):
    words = ["OP=wgrad", "dtype=half", "c=4", "k=4", "in=8x8", "kernel=3"]
    rows = ask("history", *words, "--where", "reach=default")
    assert pick(rows, "name", "status") == [("before", "pass"), ("after", "overrun")]
    assert len(ask("history", *words[1:])) == 3 * 2 * 2


@pytest.mark.parametrize(
    ("rule", "condition"),
    [
        ("n=2.. dtype=half", "n >= 2 AND dtype = 'f16'"),
        ("family=gemm status=wrong,skipped", "plan = 'gemm' AND status IN ('wrong', 'skipped')"),
        ("op=fwd reach=default device=1", "op = 'fwd' AND reach = 'default' AND device = 1"),
        ("cudnn=9.14", "0"),
    ],
)
def test_where_narrows_every_view(ask, convfuzz, rule, condition):
    (expected,) = convfuzz.sql(
        "SELECT count(*), count(*), total(status = 'skipped'), count(DISTINCT finding),"
        f" count(DISTINCT run), count(DISTINCT run || device) FROM results WHERE {condition}"
    )
    (row,) = ask(
        "SELECT (SELECT count(*) FROM results), (SELECT total(trials) FROM counts),"
        " (SELECT total(trials) FROM omissions), (SELECT count(*) FROM findings),"
        " (SELECT count(*) FROM runs), (SELECT count(*) FROM devices)",
        *("--where", rule),
    )
    assert tuple(row.values()) == expected


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["DELETE FROM _trial"], "only reads"),
        (["DELETE FROM results"], "only reads"),
        (["WITH a AS (SELECT 1) UPDATE _run SET name = id"], "only reads"),
        (["CREATE TEMP TABLE a (b)"], "only reads"),
        (["ATTACH 'new.db' AS other"], "only reads"),
        (["VACUUM INTO 'new.db'"], "only reads"),
        (["PRAGMA user_version = 7"], "only reads"),
        (["PRAGMA journal_mode = DELETE"], "only reads"),
        (["SELECT 1; DROP VIEW runs"], "one SQL statement"),
        (["SELECT in FROM results"], 'needs quotes: "in"'),
        (["SELECT * FROM trials"], "no such table"),
        ([" "], "empty"),
        (["findngs"], "did you mean findings?"),
        (["findings", "aftre"], "did you mean 'after'?"),
        (["findings", "op=fwd"], "after --where"),
        (["findings", "--where", "dtype=f17"], "--where: "),
        (["finding"], "usage: convfuzz query finding ID"),
        (["finding", "99"], "no finding 99"),
        (["history", "n=1"], "missing c="),
        (["history", "n=1..99999 c=1 k=1 in=4 filter=1"], "more than 10000 cases"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(ask, convfuzz, database, words, complaint):
    result = convfuzz("query", *words, status=2)
    assert complaint in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert [file.read_bytes() for file in convfuzz.folder.iterdir()] == [database.read_bytes()]


def test_sql_as_people_write_it(ask):
    assert ask("select", "1", "as", "a; -- a comment") == [{"a": 1}]
    assert ask("PRAGMA user_version") == [{"user_version": 3}]
    assert ask("SELECT x'00ff' AS b, NULL AS n") == [{"b": "00ff", "n": None}]


@pytest.mark.parametrize(
    ("condition", "start"),
    [
        ("failed", "_trial_by_finding"),
        ("run = 1 AND finding = 1", "_trial_by_finding"),
        ("case_text = 'x'", "SCAN c"),
        ("run = 1 AND n = 3", " c"),
    ],
)
def test_common_questions_do_not_read_every_trial(ask, convfuzz, condition, start):
    plan = convfuzz.sql(f"EXPLAIN QUERY PLAN SELECT * FROM results WHERE {condition}")
    assert start in plan[0][-1]


def test_the_manual_names_every_column(ask):
    for (view,) in pick(ask("SELECT name FROM sqlite_schema WHERE name NOT GLOB '*_*'"), "name"):
        columns = pick(ask(f"SELECT name FROM pragma_table_info('{view}')"), "name")
        section = MANUAL.split(f"**`{view}`**")[1].split("**`")[0]
        assert [column for (column,) in columns if f"`{column}`" not in section] == []


def test_a_hostile_name_stays_text(convfuzz):
    name = "=cmd|'x\"; DROP--\x1b[2J\n"
    convfuzz("sweep", "--target", "host", "op=fwd c=1 k=1 in=4 filter=1", "--name", name)
    assert "\\x1b[2J\\n" in convfuzz("query", "runs", name).stdout
    assert "\x1b" not in convfuzz("prune", name).stdout
    assert json.loads(convfuzz("query", "runs", "--format", "json").stdout)[0]["name"] == name
    rows = csv.DictReader(io.StringIO(convfuzz("query", "runs", "--format", "csv").stdout))
    assert next(rows)["name"] == "'" + name


@pytest.mark.parametrize("width", [40, 80, 120])
def test_tables_fit_the_terminal(ask, convfuzz, width):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    output = b""
    with convfuzz.start("query", "failures", stdout=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how a terminal tells that its writer is gone
            while chunk := os.read(reader, 65536):
                output += chunk
    os.close(reader)
    assert process.returncode == 0
    assert output.count(b"layout=nchw") == 10
    assert max(map(len, output.splitlines())) <= width


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_endless_output_streams_and_ends_with_its_pipe(ask, convfuzz, form):
    endless = "WITH RECURSIVE a(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM a) SELECT i FROM a"
    with convfuzz.start("query", endless, "--format", form) as process:
        assert "2000" in process.stdout.read(50000)
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 128 + signal.SIGPIPE
    assert [file.name for file in convfuzz.folder.iterdir()] == ["convfuzz.db"]


def test_the_manuals_commands_run(ask, convfuzz):
    for line in re.findall(r"^convfuzz (query.*)", MANUAL, re.M):
        assert convfuzz(*shlex.split(line, comments=True)).stdout.count("\n") > 1


def test_the_manuals_ten_questions(ask, convfuzz):
    questions = re.findall(r"```sql\n(.*?)```", MANUAL, re.S)
    answers = [convfuzz.sql(question) for question in questions]
    assert [[tuple(row.values()) for row in ask(question)] for question in questions] == answers
    default, checked, rates, batches, new, working, gpus, closest, hungry, left_out = answers
    assert default == [("wgrad", "direct", "overrun", OVERRUN)]
    assert checked == [("before", 72, 72), ("after", 64, 72)]
    assert rates == [("fwd", "gemm", 33.3), ("wgrad", "direct", 8.3)]
    assert sorted(batches) == [("fwd", "gemm", "wrong", 2, 3), ("wgrad", "direct", "overrun", 1, 1)]
    assert len(new) == 10
    assert (OVERRUN, "direct", "overrun") in new
    assert working == [(OVERRUN, "gemm"), (f"{OVERRUN} data=real", "gemm")]
    assert [sum(row[column] for row in gpus) for column in (2, 3)] == [10, 144]
    assert [(dtype, 0 < share <= 1) for dtype, share in closest] == [("f16", True), ("f32", True)]
    assert [row[:3] for row in hungry] == [("dgrad", "gemm", 4)]
    assert left_out == [("after", "skipped", "--skip", 8)]
