"""Shows that the supervisor's memory does not grow with the length of a run.

Sweeps tiny cases on the host target, and prints the supervisor's peak resident memory as the run
grows. Fails if that passes 256 MB. One case in a hundred runs, and fails; the rest are skipped,
which spares the workers and is the same work for the supervisor.

    python3 tests/bench/sweep_memory.py build/convfuzz [CASES]
"""

import contextlib
import re
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

LIMIT_MB = 256
SPACE = ["n=1..2", "c=1..2", "k=1..2", "in=1..3", "filter=1", "dataseed=0..999999999"]
OPTIONS = ["--target=host", "--devices=0,1", "--lanes=8", "--plans=build=precompiled"]
OPTIONS += ["--skip=dataseed=10000000..", "--inject=nan gemm"]


def peak_mb(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def count_trials(database: Path) -> int:
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return int(connection.execute("SELECT total(trials) FROM counts").fetchone()[0])


def main(binary: str, cases: str = "2000000") -> int:
    peak = 0.0
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "bench.db")
        command = [binary, "sweep", *SPACE, *OPTIONS, "--cases", cases, "--db", str(database)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as sweep:
            while sweep.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    sweep.wait(10)
                if sweep.returncode is None:
                    peak = max(peak, peak_mb(sweep.pid))
                    print(f"{count_trials(database):>12,} trials {peak:6.1f} MB", flush=True)
    if sweep.returncode != 1 or peak == 0:
        sys.exit("the sweep failed, or was too short to measure")
    return int(peak > LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
