"""`capture`, with programs that write recorded logs where cuDNN would."""

import os
import signal
import sys
from pathlib import Path

import pytest

REPORTS = Path(__file__).resolve().parent.parent / "reports"
GRAPH = REPORTS / "cudnn-graph.log"
PLANNED = REPORTS / "cudnn-planned.log"
LOG = f'cat "{GRAPH}" > "$CUDNN_LOGDEST_DBG"'


def capture(convfuzz, script, status=0, output="model.txt", **options):
    return convfuzz("capture", "-o", output, "--", "sh", "-c", script, status=status, **options)


def captured(convfuzz):
    lines = (convfuzz.folder / "model.txt").read_text().splitlines()
    return [line for line in lines if line.startswith("op=")]


def failure(function, thread=1179):
    return (
        f"\nE! CuDNN (v91900 56) function {function}() called:\n"
        "e!     Info: Traceback contains 1 message(s)\n"
        "e!         Error: CUDNN_STATUS_EXECUTION_FAILED; Reason: launch\n"
        f"e! Process=920; Thread={thread}; GPU=NULL; Handle=NULL; StreamId=NULL.\n\n"
    )


def test_distinct_cases_become_a_corpus_and_no_log_is_kept(convfuzz):
    scratch = convfuzz.folder / "scratch"
    scratch.mkdir()
    script = f'test -p "$CUDNN_LOGDEST_DBG" && test $CUDNN_LOGLEVEL_DBG = 3 && {LOG} && {LOG}'
    capture(convfuzz, script, env=os.environ | {"TMPDIR": str(scratch)})
    assert convfuzz("list", "model.txt").stdout == convfuzz("import", GRAPH).stdout
    assert len(captured(convfuzz)) == 3
    assert sorted(path.name for path in convfuzz.folder.rglob("*")) == ["model.txt", "scratch"]


def test_streams_and_status_are_the_programs(convfuzz):
    result = capture(convfuzz, f"cat; echo oops >&2; {LOG}; exit 7", status=7, input="hello\n")
    assert result.stdout == "hello\n" and result.stderr.startswith("oops\n")
    capture(convfuzz, f"{LOG}; kill -SEGV $$", status=128 + signal.SIGSEGV)


def test_suspects_come_first_after_a_failure(convfuzz):
    (convfuzz.folder / "failure.log").write_text(failure("cudnnBackendExecute"))
    script = f'cat "{PLANNED}" "{GRAPH}" failure.log > "$CUDNN_LOGDEST_DBG"; exit 1'
    assert "was a convolution" in capture(convfuzz, script, status=1).stderr
    order = [(line.split()[0], line.split()[2]) for line in captured(convfuzz)]
    assert order == [("op=wgrad", "n=3"), ("op=fwd", "n=2"), ("op=dgrad", "n=3"), ("op=fwd", "n=3")]


@pytest.mark.parametrize(
    "record", [failure("cudnnBatchNormalizationBackward"), failure("cudnnBackendExecute", thread=5)]
)
def test_failing_call_that_is_no_convolution_is_named(convfuzz, record):
    (convfuzz.folder / "failure.log").write_text(record)
    script = f'cat "{GRAPH}" failure.log > "$CUDNN_LOGDEST_DBG"; exit 1'
    assert "was not a convolution" in capture(convfuzz, script, status=1).stderr


INTERLEAVER = """
import os, sys, time
path, text = os.environ["CUDNN_LOGDEST_DBG"], open(sys.argv[1]).read()
writers = []
for batch in range(4, 8):
    descriptor = os.open(path, os.O_WRONLY)
    os.write(descriptor, b"\\n")
    while os.stat(path).st_ino == os.fstat(descriptor).st_ino:
        time.sleep(0.001)
    writers.append((descriptor, text.replace("val=[3,", f"val=[{batch},").encode()))
for start in range(0, len(text), 500):
    for descriptor, log in writers:
        os.write(descriptor, log[start : start + 500])
"""


def test_records_of_several_writers_are_not_spliced(convfuzz):
    result = convfuzz("capture", "-o", "model.txt", "--", sys.executable, "-c", INTERLEAVER, GRAPH)
    assert "left out" not in result.stderr
    assert len(captured(convfuzz)) == 12


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_the_program_and_the_file_is_written(convfuzz, number):
    script = f"{LOG}; echo ready; exec sleep 300"
    with convfuzz.start(
        "capture",
        "-o",
        "model.txt",
        "--",
        "sh",
        "-c",
        script,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.wait(timeout=120) == 128 + number
    assert len(captured(convfuzz)) == 3


def test_process_that_outlives_the_program_is_neither_awaited_nor_killed(convfuzz):
    os.mkfifo(convfuzz.folder / "go")
    os.mkfifo(convfuzz.folder / "done")
    writes = f'for i in $(seq 50); do cat "{GRAPH}" >&3 || s=no; done'
    late = f"read _ < go; {writes}; echo ${{s-ok}} > done"
    capture(
        convfuzz, f'exec 3> "$CUDNN_LOGDEST_DBG"; cat "{GRAPH}" >&3; ({late}) > /dev/null 2>&1 &'
    )
    assert len(captured(convfuzz)) == 3
    (convfuzz.folder / "go").write_text("\n")
    assert (convfuzz.folder / "done").read_text() == "ok\n"


def test_old_file_survives_when_there_is_nothing_to_write(convfuzz):
    (convfuzz.folder / "model.txt").write_text("old\n")
    assert "cuDNN logged nothing" in capture(convfuzz, "true").stderr
    result = convfuzz("capture", "-o", "model.txt", "--", "./absent", status=2)
    assert "cannot run ./absent" in result.stderr
    assert (convfuzz.folder / "model.txt").read_text() == "old\n"


@pytest.mark.parametrize("output", ["absent/model.txt", "."])
def test_bad_output_is_refused_before_the_program_runs(convfuzz, output):
    assert "cannot write" in capture(convfuzz, "touch ran", status=2, output=output).stderr
    assert not list(convfuzz.folder.iterdir())


def test_cases_are_shown_when_the_disk_is_full(convfuzz):
    result = capture(convfuzz, LOG, status=3, output="/dev/full")
    assert result.stderr.count("\nop=") == 3 and "No space left" in result.stderr
