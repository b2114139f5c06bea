"""Times `import` on a gigabyte of cuDNN's log, and fails past 30 s of CPU or 64 MB.

The log is the recorded one over and over, with 1,000 batch sizes, and is piped in. It is timed
plain, with a launcher's prefix on each line, and as a training log that has no convolution until
its end.

    python3 tests/bench/import_log.py build/convfuzz
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZE = 10**9
LIMIT_SECONDS = 30
LIMIT_MB = 64
BATCHES = 1000
LOG = (Path(__file__).resolve().parent.parent / "reports/cudnn-graph.log").read_bytes()
CHATTER = (
    b"2025-03-01 12:00:00,123 - INFO - step 4711 loss=0.1234 lr=3e-4 on cuda:0, not converged\n"
)


def measure(binary: str, name: str, filler: bytes) -> bool:
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        process = subprocess.Popen(
            [binary, "import", "-"], stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL
        )
        assert process.stdin
        for _ in range(SIZE // len(filler)):
            process.stdin.write(filler)
        for batch in range(1, BATCHES + 1):
            process.stdin.write(LOG.replace(b"val=[3,", b"val=[%d," % batch))
        process.stdin.close()
        _, _, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        output.seek(0)
        cases = len(output.readlines())
    megabytes = usage.ru_maxrss * 1024 / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{name:12} {seconds:5.1f} s ({cpu:.1f} s of CPU) {megabytes:5.1f} MB {cases} cases")
    return cases == 3 * BATCHES and cpu < LIMIT_SECONDS and megabytes < LIMIT_MB


def main(binary: str) -> int:
    fillers = {
        "cuDNN's log": LOG,
        "prefixed": LOG.replace(b"\n", b"\n[rank0]: "),
        "other text": CHATTER * 500,
    }
    passed = [measure(binary, name, filler) for name, filler in fillers.items()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
