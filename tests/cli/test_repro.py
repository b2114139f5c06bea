"""The reproducers: repro.c is compiled against the real headers, and run on a mock of cuDNN."""

import ast
import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD

CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
COMPILE = ["cc", "-std=c99", f"-isystem{CUDA / 'include'}"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
EVERY_KEY = (
    "n=2 c=6 k=4 groups=2 in=5x6x7 filter=2x3x2 pad=1x2x0 stride=2x1x3 dilation=1x2x2 layout=nhwc "
    "wlayout=nchw xgap=1x0x2x0x3 ygap=5x0x0x1x0 align=8 mode=conv alpha=-2 beta=0.5"
)
SMALL = "op=fwd n=2 c=3 k=2 in=4x5 filter=2 ygap=3x0x0x0"


def write(*arguments):
    command = [BUILD / "tests/write_repro", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def mock_library():
    """The arguments that link a program to the mock."""
    folder = BUILD / "tests/mock"
    if not (folder / "libcudnn.so.9").exists() or not (CUDA / "include/cudnn.h").exists():
        pytest.skip(f"needs a build with CUDA, and the headers in {CUDA}; set CUDA_HOME")
    return [folder / "libcudnn.so.9", f"-Wl,-rpath,{folder}"]


@pytest.fixture
def repro(mock_library, tmp_path):
    """Compiles a new repro.c, or the one that is there. Gives a function that runs it."""

    def build(*arguments):
        source, program = tmp_path / "repro.c", tmp_path / "repro"
        if arguments:
            source.write_text(write("repro.c", *arguments))
        subprocess.run([*COMPILE, *STRICT, source, *mock_library, "-lm", "-o", program], check=True)

        def run(fault, status, *phrases):
            environment = {"MOCK_FAULT": fault, "MOCK_TRACE": "1"}
            result = subprocess.run([program], env=environment, capture_output=True, text=True)
            assert result.returncode == status, f"{fault}: {result.stdout}"
            for phrase in phrases:
                assert phrase in result.stdout
            return result.stdout

        return run

    return build


@pytest.mark.parametrize(
    ("words", "plan", "bound", "given"),
    [
        ("op=fwd dtype=f16 compute=f16", "algo1_tensor", 0, ["[math 1]", "type 2 compute 2"]),
        ("op=dgrad dtype=f64 data=real", "algo0", 1e-14, ["[algorithm 0]", "[math 0]"]),
        ("op=wgrad dtype=f32", "algo3_fma", 0, ["[algorithm 3]", "[math 3]", "[groups 2]"]),
        ("op=fwd dtype=bf16 data=real", "eng0", 0.04, ["[engine 0]", "[pad after 1 2 0]"]),
        ("op=dgrad dtype=f32", "direct", 0, ["[stride 2 1 3]", "[dilation 1 2 2]"]),
        (
            "op=wgrad dtype=f16 data=real",
            "eng9_k2=5_k13=1",
            0.005,
            ["[engine 9]\n[knob", "[knob 2]\n[knob value 5]", "[knob 13]", "[knobs 2]"],
        ),
    ],
)
def test_every_key_and_the_plan_reach_the_library(repro, words, plan, bound, given):
    run = repro(f"{words} {EVERY_KEY}", plan, "wrong", bound)
    run("", 0, "PASS", "[align 8 ", "flipped 1 alpha -2 beta 0.5", *given)
    run("wrong", 1, "should be")


@pytest.mark.parametrize("op", ["fwd", "dgrad", "wgrad"])
def test_one_wrong_element_shows_in_a_long_sum_of_bf16(repro, op):
    case = f"op={op} dtype=bf16 n=3 c=40 k=40 in=70 filter=3 pad=0:1 layout=nhwc"
    run = repro(case, "eng1", "wrong", 0)
    run("", 0, "[size 3 40 1 70]\n[strides 2800 1 2800 40]", "[pad 0 0]\n[pad after 0 1]")
    run("wrong", 1, "to within 0")


def test_each_kind_of_damage_is_seen(repro):
    run = repro(SMALL, "eng4", "overrun", 0)
    run("", 0, "[align 256 ")
    run("unwritten", 1, "y[1,1,2,3] was never written")
    run("nan", 1, "is not finite")
    run("after", 1, "1 bytes were overwritten, the first at byte 204 of y, which spans 204")
    run("before", 1, "at byte -1 of y")
    run("gap", 1, "at byte 104 of y")
    run("input", 1, "of x")
    run("past workspace", 1, "at byte 100 of the workspace")
    run("execute=5000", 1, "cudnnBackendExecute: CUDNN_STATUS_EXECUTION_FAILED (5000) from the")
    run("illegal address", 1, "waiting for the convolution")
    run("hang", 1, "did not finish")
    run("build=3000", 2, "NOT TRIED")
    run("no gpu", 2, "NOT TRIED")


@pytest.mark.parametrize(
    ("arguments", "faults"),
    [
        ([f"{SMALL} data=real", "eng4", "imprecise", 1e-5], ["imprecise"]),
        ([f"{SMALL} data=real", "eng4", "unstable", 1e-5], ["unstable"]),
        ([SMALL, "eng4", "unsupported", -1], ["build=3000"]),
        ([SMALL, "heuristics", "noplan", -1], ["build=3000"]),
        ([SMALL, "algo1_convert", "excessive", 0], ["slow", "workspace"]),
        ([SMALL, "eng4", "error", -1, 4], ["memory"]),
    ],
)
def test_it_fails_only_on_the_failure(repro, arguments, faults):
    run = repro(*arguments)
    run("", 0)
    for fault in faults:
        run(fault, 1, "FAIL")


def bisect_on_mock(folder, fault, *arguments):
    command = [BUILD / "tests/mock/convfuzz", "bisect", "--cudnn", BUILD / "tests/mock", "-o", "."]
    command += [*arguments, "--lanes", "1", "--for", "1ms"]
    environment = {**os.environ, "MOCK_FAULT": fault, "MOCK_TRACE": "1"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout + result.stderr


def graphs_in(trace):
    return {line for line in trace.splitlines() if line.startswith("[graph")}


@pytest.mark.parametrize(
    ("words", "plan", "faults"),
    [
        (
            "dtype=f16 residual=inplace zscale=0 bias=1 activation=relu6 alpha=2 align=2",
            "eng1",
            {"bit": "1 of 144 outputs", "unwritten": "never written", "past operand": "of y"},
        ),
        (
            "dtype=i8 alpha=0.5 residual=separate zscale=-2 bias=1 activation=relu layout=nhwc",
            "algo1",
            {"ties away": "5 converts to", "unwritten": "as it was before"},
        ),
        (
            "dtype=i8 alpha=0.5 outtype=f32 activation=relu",
            "eng1",
            {"wrong": "1 of 144 outputs"},
        ),
        (
            "dtype=e4m3 outtype=e5m2 scale=channel activation=leaky slope=4 outscale=1 amax=1",
            "eng0",
            {"amax": "amax is", "stale amax": "amax still holds", "ties away": "converts to"},
        ),
        (
            "dtype=bf16 in=9 ygap=0x3x0 scale=scalar activation=elu amax=1 midtype=bf16 data=real",
            "eng2_k2=1",
            {"wrong": "outputs are wrong", "past operand": "byte -1 of scale"},
        ),
    ],
)
def test_a_fused_trial_has_its_graph_and_data_in_repro_c(repro, tmp_path, words, plan, faults):
    """The reproducer comes from a real trial, which fails under the first of the faults."""
    size = [] if " in=" in words else ["in=4x5"]
    arguments = [f"n=2 c=6 k=6 filter=2 {words}", *size, "--plans", f"plan={plan}"]
    trace = bisect_on_mock(tmp_path, next(iter(faults)), *arguments)
    run = repro()
    [graph] = graphs_in(run("", 0, "PASS"))
    assert graph in graphs_in(trace)
    for fault, phrase in faults.items():
        run(fault, 1, phrase)


@pytest.mark.parametrize("plan", ["eng1", "algo1"])
def test_a_stray_read_faults_in_repro_c_too(repro, tmp_path, plan):
    arguments = [f"{SMALL} bias=1 align=16", "--fence", "--plans", f"plan={plan}"]
    assert "No repro.py" in bisect_on_mock(tmp_path, "read past x", *arguments)
    assert "reaches outside its buffers" in (tmp_path / "report.md").read_text().splitlines()[0]
    run = repro()
    run("", 0, "PASS")
    for buffer in "x", "w", "output", "operand", "workspace":
        run(f"read before {buffer}", 1, "unmapped memory before", "waiting for the convolution")
        assert "memory before" not in run(f"read past {buffer}", 1, "unmapped memory after")


def test_the_report_names_a_tie_as_such(mock_library, tmp_path):
    case = "dtype=i8 c=8 k=8 in=4x4 filter=2 outscale=1"
    bisect_on_mock(tmp_path, "ties away", case, "--plans", "plan=eng0")
    assert "rounds ties the wrong way" in (tmp_path / "report.md").read_text().splitlines()[0]


def test_a_huge_case_is_sampled_and_links_to_the_real_libraries(mock_library, tmp_path):
    case = "op=fwd dtype=f16 c=2 k=2 groups=2 in=32800x32800 filter=3 pad=1 layout=nhwc"
    source = write("repro.c", case, "eng28_k2=1", "unwritten", 0)
    assert "is_sampled(index)" in source
    (tmp_path / "repro.c").write_text(source)
    if not (CUDA / "lib64/libcudnn.so").exists():
        pytest.skip(f"no libcudnn.so in {CUDA}")
    line = source.splitlines()[0].removeprefix("/* ").replace("/usr/local/cuda", str(CUDA))
    subprocess.run([*line.split(), *STRICT], cwd=tmp_path, check=True)


def test_errata_names_the_engine_for_one_minor_version():
    errata = json.loads(write("errata.json", f"op=wgrad {EVERY_KEY}", "eng9_k2=5", "overrun", 0))
    assert errata == {
        "version": 1,
        "rules": [
            {
                "rule_id": "convfuzz_ConvBwdFilter_eng9_overrun",
                "operation": "ConvBwdFilter",
                "engine": 9,
                "cudnn_version_start": 91900,
                "cudnn_version_end": 92000,
            }
        ],
    }


@pytest.mark.parametrize(
    ("words", "tag"),
    [
        ("dtype=i8 outtype=f32", "ConvFwd"),
        ("residual=inplace zscale=0 bias=1 activation=relu", "ConvFwd_ADD_ADD_RELU_FWD"),
        ("bias=1 activation=elu", "ConvFwd_ADD_ELU_FWD"),
        ("dtype=e4m3 scale=scalar outscale=1 amax=1", "ConvFwd_MUL_MUL_Reduction"),
    ],
)
def test_errata_names_the_whole_graph(words, tag):
    arguments = f"{SMALL} {words}", "eng11_k2=1", "wrong", 0
    [rule] = json.loads(write("errata.json", *arguments))["rules"]
    assert (rule["operation"], rule["engine"]) == (tag, 11)
    assert (f"blocks eng11 of `{tag}`:" in write("report.md", *arguments)) == (tag != "ConvFwd")


def test_the_python_reproducer_states_the_case():
    case = "op=dgrad dtype=bf16 n=2 c=6 k=4 groups=2 in=9x8x7 filter=3 stride=2 layout=nhwc"
    source = write("repro.py", case, "eng9", "wrong", 0)
    ast.parse(source)
    assert "@" not in source
    assert '{"x": [2, 6, 9, 8, 7], "w": [4, 3, 3, 3, 3], "y": [2, 4, 4, 3, 3]}' in source
    assert 'OUTPUT = "x"' in source and "channels_last_3d" in source


def test_the_report_of_an_engine_says_how_to_block_it():
    report = write("report.md", SMALL, "eng9_k2=5", "overrun", 0)
    assert "| y | 2, 2, 3, 4 | 27, 12, 4, 1 |" in report
    assert "blocks fwd eng9:" in report and "every shape" in report
    assert "| cuDNN | 9.19.1 |" in report and "@" not in report
