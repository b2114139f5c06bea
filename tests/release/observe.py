"""What a script can see of convfuzz. record.py and the tests measure through these same functions.

Human-readable output is left alone, since its wording may change.
"""

import contextlib
import hashlib
import json
import lzma
import re
import shlex
import sqlite3
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


def digest(lines):
    """Stands for many lines, and keeps the first so that a failure shows something."""
    text = "\n".join(lines).encode()
    return {"count": len(lines), "first": lines[:1], "sha256": hashlib.sha256(text).hexdigest()}


def json_paths(value, path=""):
    """Yields `a.b[].c:type` for each member. A null says only that the member is there."""
    yield path
    if isinstance(value, dict):
        for key, member in value.items():
            yield from json_paths(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from json_paths(item, f"{path}[]")
    elif value is not None:
        yield f"{path}:{ {bool: 'boolean', str: 'text'}.get(type(value), 'number') }"


class Observer:
    """Runs one binary in one folder."""

    def __init__(self, binary, folder):
        self.binary = binary
        self.folder = Path(folder)

    def run(self, line, check=True):
        result = subprocess.run(
            [self.binary, *shlex.split(line)],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert "Sanitizer" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, f"{line}\n{result.stderr}"
        return result

    def cases(self, words):
        return digest(self.run(f"list {words}").stdout.splitlines())

    def flags(self, command):
        """Each flag as `--bare`, as `--valued=`, and as `--valued=word` for each listed word."""
        found = set()
        pattern = r"^  (?:(-\w), )?(--[\w-]+)(?: (\S+))?"
        text = self.run(f"{command} --help").stdout
        for short, long, value in re.findall(pattern, text, re.MULTILINE):
            for name in filter(None, (short, long)):
                found.add(f"{name}=" if value else name)
                found.update(f"{name}={word}" for word in value.split("|") if word.islower())
        return sorted(found)

    def step(self, line):
        """The exit status, and the shape of the output where it is meant for programs."""
        result = self.run(line, check=False)
        seen = {"status": result.returncode}
        if "--format json" in line:
            seen["json"] = sorted(set(json_paths(json.loads(result.stdout))) - {"", "[]"})
        elif "--format csv" in line:
            seen["columns"] = result.stdout.partition("\n")[0].split(",")
        elif line.startswith(("bisect", "import")) and result.returncode == 0:
            seen["last_line"] = result.stdout.splitlines()[-1]
        return seen

    def unpack(self, db):
        (self.folder / db).write_bytes(lzma.decompress(next(HERE.glob(f"*/{db}.xz")).read_bytes()))

    def sqlite(self, db, query):
        with contextlib.closing(sqlite3.connect(self.folder / db)) as connection:
            return connection.execute(query).fetchall()

    def query(self, db, query):
        text = self.run(shlex.join(["query", query, "--db", db, "--format", "json"])).stdout
        return [list(row.values()) for row in json.loads(text)]

    def columns(self, db, view):
        return [row[1] for row in self.sqlite(db, f"PRAGMA table_info({view})")]


def view_rows(read, db, view, columns, last_run):
    """The rows of a view through `read`, in no order, since SQL promises none."""
    names = ", ".join(f'{view}."{column}"' for column in columns)
    rows = read(db, f"SELECT {names} FROM {view} WHERE run <= {last_run}")
    return digest(sorted(json.dumps(row) for row in rows))


def resumed(observer):
    """Finishes the interrupted run. Its injected delays pass sooner on many lanes, untriaged."""
    observer.unpack("stopped.db")
    status = observer.run(
        "sweep --resume half --db stopped.db --lanes 16 --no-triage", check=False
    ).returncode
    queries = {
        "runs": "SELECT run, uuid, name, state FROM runs",
        "results": "SELECT case_text, case_hash, plan, status, finding FROM results",
        "counts": "SELECT op, dtype, family, status, sum(trials) FROM counts GROUP BY 1, 2, 3, 4",
        "findings": "SELECT id, op, family, status, trials, example FROM findings",
    }
    return {"status": status} | {
        view: digest(sorted(json.dumps(row) for row in observer.sqlite("stopped.db", query)))
        for view, query in queries.items()
    }
