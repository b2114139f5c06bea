"""A real illegal address, while other lanes are busy. It faults the GPU twice, so it is opt-in."""

import os
import time

import pytest

CURSED = "op=fwd dtype=f16 n=2 c=8 k=8 in=9x9 filter=3 dataseed=666"


@pytest.mark.skipif("CONVFUZZ_FAULT" not in os.environ, reason="set CONVFUZZ_FAULT=1 to run it")
def test_an_illegal_address_is_blamed_on_its_plan_alone(convfuzz, cudnn):
    lines = (convfuzz.root / "corpus/bench-cases.txt").read_text().splitlines()
    cases = [line for line in lines if line.startswith("op=fwd")][:600]
    (convfuzz.folder / "cases.txt").write_text("\n".join([*cases[:200], CURSED, *cases[200:]]))
    convfuzz.binary = convfuzz.build / "tests/gpu/faulty"
    options = ["--plans", "build=precompiled", "--cudnn", cudnn[0], "--stop-on-hang"]
    sweep = convfuzz.start("sweep", "cases.txt", *options)
    progress = []
    while sweep.poll() is None:
        time.sleep(0.1)
        if (convfuzz.folder / "faults").exists():
            with_trials = "SELECT count(DISTINCT case_text) FROM results"
            progress.append((time.monotonic(), convfuzz.sql(with_trials)[0][0]))
    print(*sweep.communicate())

    assert sweep.returncode == 1
    assert convfuzz.sql("SELECT dataseed, reach, status FROM results WHERE failed") == [
        (666, "default", "crash")
    ]
    assert convfuzz.sql("SELECT count(DISTINCT case_text) FROM results") == [(len(set(cases)) + 1,)]
    assert convfuzz.sql("SELECT count(*) > 5 FROM results WHERE dataseed=666 AND status='pass'")[0][
        0
    ]

    faults = [float(line) for line in (convfuzz.folder / "faults").read_text().split()]
    resumed = next(at for at, done in progress if at > faults[-1] and done > 260)
    print(
        f"{len(faults)} faults; new cases were stored {resumed - faults[0]:.1f} s after the first"
    )
