"""The reference and repro.py, against PyTorch on the CPU.

CONVFUZZ_PYTORCH names a Python that has PyTorch, where the one that runs the tests does not.
"""

import json
import os
import subprocess
import sys

import pytest

PYTHON = os.environ.get("CONVFUZZ_PYTORCH", sys.executable)

RELU = "c=4 k=4 in=5x4 filter=3 bias=1 activation=relu"

# Runs repro.py on the CPU, with a statement that damages each result but the f64 reference.
DAMAGED_RUN = """
import itertools, runpy, sys, torch
convolution, executions = torch.ops.aten.convolution, itertools.count()
def damaged(x, *rest):
    y = convolution(x, *rest)
    if x.dtype != torch.float64:
        {damage}
    return y
torch.ops.aten.convolution = damaged
sys.argv = ["repro.py", "cpu"]
runpy.run_path("repro.py", run_name="__main__")
"""


@pytest.fixture
def repro(convfuzz):
    """Writes repro.py for a case, and runs PyTorch's Python beside it."""

    def run(case, status, bound, *arguments, plan="eng4"):
        command = [convfuzz.build / "tests/write_repro", "repro.py", case, plan, status, bound]
        (convfuzz.folder / "repro.py").write_bytes(subprocess.check_output(command))
        result = subprocess.run(
            [PYTHON, *arguments], cwd=convfuzz.folder, capture_output=True, text=True
        )
        return result.returncode, result.stdout + result.stderr

    return run


def test_the_reference_agrees_with_pytorch(convfuzz):
    script = convfuzz.root / "tests/support/pytorch_reference.py"
    subprocess.run([PYTHON, script, convfuzz.build / "tests/dump_reference", "host"], check=True)


@pytest.mark.parametrize(
    ("case", "status", "bound"),
    [
        ("op=fwd n=2 c=6 k=4 groups=2 in=9x8 filter=3x2 pad=1x0 stride=2x1", "wrong", "0"),
        ("op=dgrad dtype=f64 c=3 k=2 in=9x8x7 filter=3 stride=2 layout=nhwc", "overrun", "0"),
        ("op=wgrad n=3 c=4 k=4 in=20 filter=3 dilation=2 data=real", "imprecise", "1e-5"),
        ("op=fwd dtype=bf16 c=200 k=4 in=6x6 filter=3 layout=nhwc", "unstable", "0"),
        (f"{RELU} residual=separate zscale=-0.25", "wrong", "0"),
    ],
)
def test_the_reproducer_passes_where_nothing_is_wrong(repro, case, status, bound):
    code, output = repro(case, status, bound, "repro.py", "cpu")
    assert code == 0 and "PASS" in output, output


@pytest.mark.parametrize(
    ("status", "damage", "code", "message"),
    [
        ("wrong", "y[1, 1, 2, 3] += 1", 1, "FAIL: 1 of 48 outputs are wrong"),
        ("nan", "y[0, 0, 0, 0] = float('nan')", 1, "FAIL: 1 outputs are not finite"),
        ("overrun", "x[0, 0, 0, 0] += 1", 1, "FAIL: the input x was overwritten"),
        ("unstable", "y *= 1 + next(executions) % 2 * 2**-22", 1, "FAIL: two executions"),
        ("error", "raise RuntimeError('CUDNN_STATUS_INTERNAL_ERROR')", 1, "FAIL: CUDNN_STATUS"),
        ("error", "raise RuntimeError('CUDA out of memory')", 2, "NOT TRIED"),
    ],
)
def test_the_reproducer_sees_each_kind_of_damage(repro, status, damage, code, message):
    case = "op=fwd n=2 c=3 k=2 in=4x5 filter=2 data=real"
    seen, output = repro(case, status, "1e-5", "-c", DAMAGED_RUN.format(damage=damage))
    assert seen == code and message in output, output


@pytest.mark.parametrize("words", ["residual=inplace zscale=0", "dtype=i8 layout=nhwc outscale=1"])
def test_a_relu_hides_no_damage_from_the_reproducer(repro, words):
    script = DAMAGED_RUN.format(damage="y[0, 0, 0, 0] *= 3")
    code, output = repro(f"{RELU} {words}", "wrong", "0", "-c", script)
    assert code == 1 and "FAIL: 1 of 24 outputs are wrong" in output, output


# Runs repro.py as if on a GPU, with a recorded log of cuDNN's in place of its own.
LOGGED_RUN = """
import shutil, sys
sys.argv = ["repro.py", "cpu"]
source = open("repro.py").read().replace('DEVICE == "cpu"', "False")
copy = 'shutil.copy("log", LOG); shutil.copy(ERRATA, "."); main()'
exec(source.removesuffix("main()\\n") + copy)
"""


@pytest.mark.parametrize(
    ("plan", "code", "message"),
    [
        ("eng45_k2=5_k5=3_k14=6", 0, "PASS"),
        ("eng45_k2=5_k5=3_k14=12", 2, "NOT TRIED: this PyTorch and cuDNN ran a plan of eng45"),
        ("eng4", 2, "NOT TRIED"),
    ],
)
def test_the_reproducer_passes_only_if_the_plan_ran(
    repro, convfuzz, monkeypatch, plan, code, message
):
    monkeypatch.setenv("WRITE_REPRO_AUTOTUNED", "1")
    log = (convfuzz.root / "tests/reports/cudnn-graph.log").read_text()
    (convfuzz.folder / "log").write_text("\n".join(log.splitlines()[:206]))
    seen, output = repro("op=fwd c=2 k=2 in=4x4", "wrong", "0", "-c", LOGGED_RUN, plan=plan)
    assert seen == code and message in output, output

    def is_blocked(name):
        """By cudnn-frontend's way of matching."""
        return any(
            f"{name}_".startswith(f"eng{rule['engine']}_")
            and all(k in name for k in rule.get("knob", []))
            for rule in json.loads((convfuzz.folder / "errata.json").read_text())["rules"]
        )

    assert not is_blocked(plan) and is_blocked("eng5") and is_blocked("eng45_k2=4_k5=3_k14=6")
