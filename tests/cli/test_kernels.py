"""The kernels that trials launch: counted, kept for failures, and shown in every report."""

import json
import re
import subprocess

import pytest

HOST = ("--target", "host")
SIZES = ("dtype=f32", "n=1..3", "c=8", "k=8", "in=4", "filter=2", *HOST)
SPACE = (*SIZES, "op=fwd", "pad=0,1")
FAULT = ("--inject", "wrong gemm pad=1")
DIRECT, GEMM = "host_direct_fwd_f32_nchw_dense", "host_gemm_fwd_f32_nchw_dense"
PAD, STORE = "host_pad_1d", "host_store_f32"
COUNTS = "SELECT name, trials, failed FROM kernels ORDER BY name"
EXPECTED = [(DIRECT, 6, 0), (GEMM, 6, 3), (PAD, 6, 3), (STORE, 12, 3)]
OF_DEFECTS = "SELECT name, trials, share FROM defect_kernels ORDER BY name"


def test_a_run_counts_its_kernels_and_a_defect_lists_its_own(convfuzz):
    table = convfuzz("sweep", *SPACE, *FAULT, status=1).stdout
    assert "Reached 4 kernels." in table
    assert f"\n  kernels  {GEMM} and 2 more\n" in table
    assert convfuzz.sql(COUNTS) == EXPECTED
    assert convfuzz.sql(OF_DEFECTS) == [(GEMM, 3, 0.5), (PAD, 3, 0.5), (STORE, 3, 0.25)]
    examples = dict(convfuzz.sql("SELECT name, example_plan || ' ' || example FROM kernels"))
    assert " pad=1 " in examples[PAD] and examples[GEMM].startswith("gemm op=fwd ")

    document = json.loads(convfuzz("triage", "--format", "json", status=1).stdout)
    assert document["kernels"] == 4
    assert document["defects"][0]["kernels"][2] == {"name": STORE, "trials": 3, "share": 0.25}
    [row] = json.loads(convfuzz("query", "defect", "1", "--format", "json").stdout)
    assert row["kernels"] == f"{GEMM} {PAD} {STORE}"
    page = convfuzz("report", "1", "-o", "-").stdout
    assert f'>{GEMM}</code> <span class="soft">in 3 failures, 50% of its trials' in page

    def narrowed(rule):
        rows = json.loads(convfuzz("query", "kernels", "--where", rule, "--format", "json").stdout)
        return {row["name"]: f"{row['example_plan']} {row['example']}" for row in rows}

    assert narrowed("n=3") == {name: examples[name] for name in (GEMM, PAD, STORE)}
    assert narrowed("plan=direct") == {}

    convfuzz("prune", "1")
    convfuzz("sweep", *SIZES, "op=dgrad", "--db", "other.db")  # so that ids differ
    convfuzz("merge", "convfuzz.db", "--db", "other.db")
    assert convfuzz.sql(OF_DEFECTS, db="other.db") == convfuzz.sql(OF_DEFECTS)
    everything = "SELECT name, trials, failed, example, example_plan FROM kernels WHERE run = ?"
    assert sorted(convfuzz.sql(everything, 2, db="other.db")) == sorted(convfuzz.sql(everything, 1))


def test_shards_add_up_however_often_they_are_merged(convfuzz):
    for shard in range(2):
        options = ("--shard", f"{shard}/2", "--db", f"{shard}.db", "--keep", "summary")
        convfuzz("sweep", *SPACE, *FAULT, *options, "--no-triage", status=None)
    convfuzz("merge", "0.db", "1.db")
    convfuzz("merge", "1.db", "0.db")
    assert convfuzz.sql(COUNTS) == EXPECTED


def test_a_crash_has_the_kernels_launched_before_it(convfuzz):
    convfuzz("sweep", *SPACE, "--inject", "crash gemm pad=1 n=1", "--no-triage", status=1)
    assert convfuzz.sql("SELECT name FROM kernels WHERE failed ORDER BY 1") == [
        (GEMM,),
        (PAD,),
        (STORE,),
    ]


def test_diff_says_which_came_and_went_where_both_runs_know(convfuzz):
    convfuzz("sweep", *SPACE, "--name", "old")
    convfuzz("sweep", *SIZES, "op=fwd", "stride=1,2", "--name", "new")
    assert "kernel" not in convfuzz("sweep", *SPACE, "--no-kernels", "--name", "off").stdout
    came = "host_gather_fwd_strided"
    assert (
        f"Kernels: 4 -> 4: 1 came, 1 went\n  came  {came} (0 of 6 failed)\n  went  {PAD} ("
        in convfuzz("diff", "old", "new", status=None).stdout
    )
    change = json.loads(convfuzz("diff", "old", "new", "--format", "json", status=None).stdout)
    assert change["kernels"]["came"] == [{"name": came, "trials": 6, "failed": 0}]
    assert re.search(f"Only in OLD.*>{PAD}<", convfuzz("report", "old", "new", "-o", "-").stdout)
    assert json.loads(convfuzz("diff", "old", "off", "--format", "json").stdout)["kernels"] is None


def test_the_page_draws_when_each_was_reached(convfuzz):
    convfuzz("sweep", *SPACE)
    update = "UPDATE _kernel SET seconds = 2 * kernel; UPDATE _part SET spent_seconds = 10"
    subprocess.run(["sqlite3", convfuzz.folder / "convfuzz.db", update], check=True)
    page = convfuzz("report", "1", "-o", "-").stdout
    assert "4 distinct kernels. Of those, 2 came in the second half" in page
    heights = dict(re.findall(r"(\d+),([\d.]+)", re.search(r'points="(.*?)"', page)[1]))
    assert [float(heights[x]) for x in ("0", "39", "41", "100", "200")] == [100, 100, 75, 50, 0]


def test_bisect_names_a_trials_kernels_and_counts_it_once(convfuzz):
    case = ("op=fwd", "c=8", "k=8", "in=4", "filter=2", "pad=1", *HOST, *FAULT, "--format", "json")
    document = json.loads(convfuzz("bisect", *case, "-o", "out").stdout)
    assert document["original"]["kernels"] == [PAD, GEMM, STORE]
    report = (convfuzz.folder / "out/report.md").read_text()
    assert f"- kernels, in the order launched:\n  - `{PAD}`\n" in report
    assert convfuzz.sql("SELECT trials, failed FROM kernels WHERE name = ?", STORE) == convfuzz.sql(
        "SELECT count(*), sum(failed) FROM results WHERE dtype = 'f32'"
        " AND (failed OR status = 'pass')"
    )


MOCK_CASE = "op=fwd c=2 k=2 in=5x5 filter=2"


def test_cupti_tells_the_librarys_kernels_and_not_ours(mock):
    mock.sweep(MOCK_CASE)
    passes = mock.sql("SELECT family, count(*) FROM results WHERE status = 'pass' GROUP BY 1")
    expected = [*passes, ("mock_helper", sum(count for _, count in passes))]
    assert mock.sql("SELECT name, trials FROM kernels ORDER BY 1") == expected


@pytest.mark.parametrize(("options", "notes"), [((), 1), (("--no-kernels",), 0)])
def test_a_run_goes_on_without_cupti(mock, options, notes):
    result = mock.sweep(MOCK_CASE, *options, fault="profiler")
    note = "kernels are not recorded: CUPTI does not start (CUPTI_ERROR_MULTIPLE_SUBSCRIBERS"
    assert result.stderr.count(note) == notes
    assert mock.sql(COUNTS) == []


def test_the_script_sets_the_reached_against_the_library(mock):
    mock.sweep(MOCK_CASE)
    names = ["_Z13implicit_convILi1EEvv", "_Z13implicit_convILi2EEvv", "_Z7convertv", "eng0"]
    names.append("sm90_xmma_fprop_implicit_gemm_e4m3e4m3_f32_tilesize64")
    update = f"UPDATE _kernel_name SET name = '{names[0]}' WHERE name = 'eng1'"
    subprocess.run(["sqlite3", mock.folder / "convfuzz.db", update], check=True)
    tool = mock.folder / "cuobjdump"
    lines = "".join(f"SASS text section 1 : x-{name}.sm_90a.elf.bin\n" for name in names)
    tool.write_text(f'#!/bin/sh\n[ "$3" = sm_90 ] && printf "{lines}"')
    tool.chmod(0o700)

    def coverage(*args):
        command = [mock.root / "scripts/kernel-coverage", "--cuobjdump", tool, *args]
        return subprocess.run(command, cwd=mock.folder, capture_output=True, text=True)

    assert "does not exist; pass --cudnn" in coverage().stderr
    (mock.folder / "libcudnn_engines_precompiled.so.9").touch()
    assert [line.split(None, 3) for line in coverage("--cudnn", ".").stdout.splitlines()[1:4]] == [
        ["1", "2", "50%", "implicit_conv"],
        ["0", "1", "0%", "sm90_xmma_fprop_implicit_gemm_e4m3"],
        ["1", "3", "33%", "all of these"],
    ]
    assert coverage("--cudnn", ".", "--missing").stdout.split() == [names[1], names[4]]
