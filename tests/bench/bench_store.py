#!/usr/bin/env python3
"""Measures the store on one made-up run of 8 devices: bench_store.py BUILD [TRIALS].

Fails under 200,000 trials/s, over 48 bytes a trial or 256 MB, or if `findings` or the summary
take a second. The database goes to TMPDIR, with a merged copy: about 70 bytes for each of TRIALS.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PLANS = 35  # what a case has on an H100, and in tests/tools/fill_store.c


@dataclass
class Measurement:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def measure(name: str, *command: str | Path) -> Measurement:
    start = time.monotonic()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        if status:
            sys.exit(f"{name} failed")
        output.seek(0)
        result = Measurement(
            seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output.read()
        )
    print(
        f"{name:<24}{seconds:8.2f} s{result.cpu_seconds:8.2f} s of CPU{result.megabytes:6.0f} MB",
        flush=True,
    )
    return result


def run(build: Path, folder: Path, cases: int) -> bool:
    database, convfuzz = folder / "night.db", build / "convfuzz"

    def query(*words: str) -> Measurement:
        name = " ".join(words)
        return measure(name, convfuzz, "query", *words, "--db", database, "--format", "json")

    write = measure("write", build / "tests/fill_store", database, f"cases={cases}", "devices=8")
    size = sum(file.stat().st_size for file in folder.iterdir())
    findings, summary = query("findings"), query("summary")
    trials = sum(row["trials"] for row in json.loads(summary.output))
    for words in (["runs"], ["devices"], ["finding", "1"], ["findings", "--where", "n=7"]):
        query(*words)
    query("coverage")
    query("worst-error")
    measure("merge", convfuzz, "merge", database, "--db", folder / "merged.db")
    measure("prune", convfuzz, "prune", "1", "--db", database)

    print(f"{trials:,} trials in {cases:,} cases, {len(json.loads(findings.output))} findings")
    print(f"{trials / write.seconds:,.0f} trials/s; {trials / write.cpu_seconds:,.0f} a CPU second")
    print(
        f"{size / trials:.1f} bytes a trial; pruned, {database.stat().st_size / cases:.0f} a case"
    )
    return (
        trials / write.seconds >= 200_000
        and size / trials <= 48
        and write.megabytes < 256
        and max(findings.seconds, summary.seconds) < 1
    )


def main(build: str, trials: str = "20000000") -> int:
    with tempfile.TemporaryDirectory() as folder:
        return 0 if run(Path(build), Path(folder), -(-int(trials) // PLANS)) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
