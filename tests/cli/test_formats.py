"""Databases of older formats: reading leaves them as they are, and writing migrates them safely."""

import contextlib
import csv
import fcntl
import functools
import io
import lzma
import resource
import signal
import sqlite3
import struct
import subprocess

import pytest
from conftest import Convfuzz

ONE_CASE = ["--target", "host", "op=fwd c=1 k=1 in=4 filter=1"]
TABLES_AND_VIEWS = (
    "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
)
NEWEST = len(list(Convfuzz.root.glob("schema/[0-9]*.sql")))
FORMATS = {
    path.name.removesuffix(".db.xz"): int(path.parent.name.removeprefix("format"))
    for path in Convfuzz.root.glob("tests/release/format*/*.db.xz")
}
each_format = pytest.mark.parametrize("name", ["checks", "defects"])


def unpack(convfuzz, name, db="convfuzz.db"):
    packed = convfuzz.root / f"tests/release/format{FORMATS[name]}/{name}.db.xz"
    path = convfuzz.folder / db
    path.write_bytes(lzma.decompress(packed.read_bytes()))
    return path


def files(convfuzz):
    return {file.name: file.read_bytes() for file in convfuzz.folder.glob("*.db*")}


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return connection.execute("PRAGMA user_version").fetchone(), list(connection.iterdump())


def migrate(convfuzz, db="convfuzz.db", **options):
    """Opens the file for writing and adds nothing: the merge has nothing new."""
    if not (convfuzz.folder / "copy.db").exists():
        (convfuzz.folder / "copy.db").write_bytes((convfuzz.folder / db).read_bytes())
    return convfuzz("merge", "copy.db", "--db", db, **options)


def query(convfuzz, *words, db):
    return convfuzz("query", *words, "--db", db, "--format", "csv").stdout.replace(db, "FILE")


def test_every_older_format_has_a_sample():
    assert set(FORMATS.values()) >= set(range(1, NEWEST))


@pytest.mark.parametrize("name", ["upgrade", "checks", "stopped", "defects"])
def test_every_table_and_view_reads_the_same_before_and_after_migration(convfuzz, name):
    unpack(convfuzz, name, "old.db")
    unpack(convfuzz, name, "new.db")
    migrate(convfuzz, "new.db")
    assert convfuzz.sql("PRAGMA user_version", db="new.db") == [(NEWEST,)]
    names = [name for (name,) in convfuzz.sql(TABLES_AND_VIEWS, db="new.db")]
    assert {"results", "_trial"} < set(names)
    for table in names:
        old, new = (
            query(convfuzz, f"SELECT * FROM {table}", db=db).splitlines()
            for db in ("old.db", "new.db")
        )
        assert (old[0], sorted(old)) == (new[0], sorted(new)), table
    assert convfuzz.sql("PRAGMA user_version", db="old.db") == [(FORMATS[name],)]


@pytest.mark.parametrize("name", ["upgrade", "defects"])
def test_named_queries_answer_alike_and_by_the_same_plan_in_both_formats(convfuzz, name):
    unpack(convfuzz, name, "old.db")
    unpack(convfuzz, name, "new.db")
    migrate(convfuzz, "new.db")
    [(case,)] = convfuzz.sql("SELECT min(case_text) FROM results", db="old.db")
    arguments = {"[RUN]": [], "ID": ["1"], "CASE": [case]}
    if not convfuzz.sql("SELECT 1 FROM findings", db="old.db"):
        del arguments["ID"]
    for row in csv.DictReader(io.StringIO(convfuzz("query", "--format", "csv").stdout)):
        if row["takes"] not in arguments:
            continue
        for where in ([], ["--where", "op=fwd status=pass"]):
            words = [row["query"], *arguments[row["takes"]], *where]
            assert query(convfuzz, *words, db="old.db") == query(convfuzz, *words, db="new.db")
        sql = (convfuzz.root / f"schema/queries/{row['query']}.sql").read_text()
        old, new = (
            [
                step["detail"].replace("main.", "")
                for step in csv.DictReader(
                    io.StringIO(query(convfuzz, f"EXPLAIN QUERY PLAN\n{sql}", db=db))
                )
                if step["detail"].split()[:2] in (["SCAN", "t"], ["SCAN", "c"], ["SCAN", "_job"])
            ]
            for db in ("old.db", "new.db")
        )
        assert old == new, row["query"]


def test_reading_changes_no_byte(convfuzz):
    unpack(convfuzz, "upgrade")
    unpack(convfuzz, "stopped", "stopped.db")
    before = files(convfuzz)
    assert "plain" in convfuzz("query", "SELECT DISTINCT graph FROM results").stdout
    assert convfuzz("diff", "m19", "m19", status=None).stdout
    convfuzz("report", "m19", "-o", "page.html")
    convfuzz("merge", "convfuzz.db", "stopped.db", "--db", "merged")
    convfuzz("sweep", "--like", "stopped.db:half", "--target", "host", "--db", "again")
    convfuzz("sweep", "--target", "host", "c=1 k=1 in=4 filter=1 groups=2", status=2)
    assert files(convfuzz) == before


@each_format
def test_a_migration_keeps_every_row_and_the_views_of_users(convfuzz, name):
    path = unpack(convfuzz, name)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE VIEW mine AS SELECT id, example FROM findings")
        selects = {
            table: "SELECT {} FROM {}".format(
                ", ".join(f'"{c[1]}"' for c in connection.execute(f"PRAGMA table_info({table})")),
                table,
            )
            for (table,) in connection.execute(TABLES_AND_VIEWS).fetchall()
        }

    def contents():
        return {table: sorted(convfuzz.sql(sql), key=repr) for table, sql in selects.items()}

    large = "SELECT name, rootpage, sql FROM sqlite_master WHERE tbl_name IN (?, ?, ?)"
    before = contents(), convfuzz.sql(large, "_case", "_job", "_trial")
    migrate(convfuzz)
    assert convfuzz.sql("PRAGMA user_version") == [(NEWEST,)]
    assert (contents(), convfuzz.sql(large, "_case", "_job", "_trial")) == before


@each_format
@pytest.mark.parametrize("killed", [True, False], ids=["killed", "disk full"])
def test_a_migration_that_is_cut_short_leaves_the_old_format(convfuzz, name, killed):
    """Past a limit on the size of files, a write fails; fill_store is killed by it unless it
    inherits that SIGXFSZ is ignored. Each limit stops the migration at another write."""
    path = unpack(convfuzz, name)
    before = dump(path)

    def limit_files(limit):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    for limit in range(34_000, 1_000_000, 8_000):  # the first leaves room for FILE-shm
        result = subprocess.run(
            [convfuzz.build / "tests/fill_store", path, "cases=1"],
            capture_output=True,
            preexec_fn=functools.partial(limit_files, limit),
            restore_signals=killed,
        )
        after = dump(path)
        if after[0] == (NEWEST,):
            break
        assert after == before
        assert result.returncode == (-signal.SIGXFSZ if killed else 3)
    assert limit > 50_000
    convfuzz("sweep", *ONE_CASE)


def test_a_file_that_an_older_convfuzz_is_writing_is_not_migrated(convfuzz):
    path = unpack(convfuzz, "stopped")
    before = files(convfuzz)
    with path.open("r+b") as file:
        lock_of_run_1 = struct.pack("hhqqi", fcntl.F_WRLCK, 0, (1 << 48) + 1, 1, 0)
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, lock_of_run_1)
        assert "by an older convfuzz" in convfuzz("sweep", *ONE_CASE, status=3).stderr
        assert "half" in convfuzz("query", "runs").stdout
        assert files(convfuzz) == before
    convfuzz("sweep", *ONE_CASE)


def test_writers_that_start_together_migrate_once(convfuzz):
    path = unpack(convfuzz, "stopped")
    command = [convfuzz.build / "tests/fill_store", path, "cases=5"]
    writers = [subprocess.Popen(command) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert convfuzz.sql("SELECT count(*) FROM runs") == [(5,)]


def test_the_runs_of_format_2_are_compared_replayed_and_resumed(convfuzz, monkeypatch):
    unpack(convfuzz, "defects")
    before = files(convfuzz)
    assert "wrong-n-" in convfuzz("diff", "good", "bad", "--where", "n=..5", status=1).stdout
    assert "wrong-n-" in convfuzz("report", "bad", "-o", "-").stdout
    assert files(convfuzz) == before

    convfuzz("sweep", "--resume", "half", "--lanes", 8, status=1)
    by_status = "SELECT status, count(*) FROM results WHERE run = 3 GROUP BY 1"
    assert convfuzz.sql(by_status) == [("nan", 2), ("pass", 98)]

    monkeypatch.setenv("CONVFUZZ_HOST_ENGINES", "1")
    convfuzz("sweep", "--like", "good", "--target", "host")
    trials = "SELECT case_hash, family, status, label, time_us > 0 FROM results WHERE run = ?"
    assert set(convfuzz.sql(trials, 4)) == set(convfuzz.sql(trials, 1))


def test_a_run_that_took_a_comma_for_a_list_goes_on_so(convfuzz):
    unpack(convfuzz, "options")
    convfuzz("triage", "commas")
    convfuzz("sweep", "--resume", "commas")
    assert convfuzz.sql(
        "SELECT n, status, expected, count(*) FROM results WHERE run = 1 GROUP BY 1, 2, 3"
    ) == [(1, "pass", 0, 10), (24, "wrong", 1, 10), (36, "skipped", 0, 10)]


@pytest.mark.parametrize(("run", "noted"), [("known", False), ("mine", True)])
def test_the_catalogue_of_format_1_is_not_noted_as_unmatched(convfuzz, run, noted):
    unpack(convfuzz, "options")
    assert ("matched nothing" in convfuzz("sweep", "--resume", run).stderr) == noted


def test_plans_that_were_chosen_by_such_a_list_are_replayed_and_compared(convfuzz):
    unpack(convfuzz, "options")
    convfuzz("sweep", "--like", "plans", "--target", "host", "--name", "again")
    assert convfuzz.sql("SELECT n, plan FROM results WHERE run = 5 ORDER BY n") == [
        (1, "gemm"),
        (24, "gemm"),
    ]
    assert convfuzz("diff", "plans", "again").stdout.startswith("NO REGRESSION: 2 cases")
