"""Whole runs through the cuDNN adapter, on the mock of tests/mock."""

import re

import pytest

CASE = "op=fwd c=2 k=2 in=5x5 filter=2"
FAILED = "SELECT DISTINCT family, status FROM results WHERE failed ORDER BY 1"


def test_every_key_reaches_both_interfaces_and_is_computed_rightly(mock):
    mock.sweep(
        "op=fwd,dgrad,wgrad dtype=f16,bf16,f32,f64 n=2 c=6 k=4 groups=2 in=7,5x6,4x5x4 filter=2",
        "pad=1 stride=2 dilation=2 layout=nchw,nhwc mode=conv alpha=-2 beta=0.5",
    )
    mock.sweep(f"{CASE} n=2 wlayout=nhwc xgap=1x0x2x0 ygap=5x0x1x0 align=8 data=real")
    passed = "SELECT DISTINCT family FROM results WHERE status = 'pass' ORDER BY 1"
    families = ["algo0", "algo1", "algo3", *(f"eng{index}" for index in range(10))]
    assert [family for (family,) in mock.sql(passed)] == families
    cases = "SELECT count(DISTINCT case_text) FROM results WHERE status = 'pass' AND family = ?"
    assert mock.sql(cases, "algo1") == mock.sql(cases, "eng0") == [(3 * 4 * 3 * 2 + 1,)]
    assert mock.sql("SELECT DISTINCT family FROM results WHERE build = 'runtime'") == [("eng5",)]


def test_unequal_padding_is_for_the_backend_alone(mock):
    mock.sweep(f"{CASE} pad=0:1")
    rows = "SELECT DISTINCT substr(plan, 1, 3), status FROM results ORDER BY 1"
    assert mock.sql(rows) == [("alg", "unsupported"), ("eng", "pass")]


@pytest.mark.parametrize("family", ["eng1", "algo1"])
@pytest.mark.parametrize(
    ("fault", "status"),
    [("wrong", "wrong"), ("past workspace", "overrun"), ("illegal address", "crash")],
)
def test_damage_is_blamed_on_its_plan(mock, family, fault, status):
    mock.sweep(CASE, "dtype=f64", fault=f"{fault}@{family}", status=1)
    assert mock.sql(FAILED) == [(family, status)]


@pytest.mark.parametrize("side", ["past", "before"])
@pytest.mark.parametrize("buffer", ["x", "w", "output", "operand", "workspace"])
def test_each_side_of_each_buffer_is_fenced(mock, side, buffer):
    options = [CASE, "bias=1 align=16", "--fence", "--no-triage", "--plans", "eng0,eng1"]
    mock.sweep(*options, fault=f"read {side} {buffer}@eng1", status=1)
    assert mock.sql(FAILED) == [("eng1", "overrun")]
    [(detail,)] = mock.sql("SELECT DISTINCT detail FROM results WHERE failed")
    assert f"at the fence {side} the" in detail


def test_a_fenced_result_is_checked_too(mock):
    options = [CASE, "dtype=f64", "--plans", "eng0", "--lanes", 1, "--no-triage", "--fence"]
    mock.sweep(*options, fault="unstable", status=1)  # the third execution is wrong
    [(status, detail)] = mock.sql("SELECT status, detail FROM results WHERE failed")
    assert status == "wrong" and detail.endswith("only with its buffers fenced")


def test_what_a_tier_finds_only_fenced_is_confirmed_triaged_and_shown_fenced(mock):
    (mock.folder / "mine").write_text(f"@tier near fenced=yes\n{CASE}\n")
    options = ["./mine", "--plans", "eng0", "--lanes", 1]
    summary = mock.sweep(*options, fault="wrong if fenced", status=1).stdout
    assert mock.sql("SELECT status, confirmed FROM findings") == [("wrong", 1)]
    assert mock.sql("SELECT basis != 'unreproduced' FROM defects") == [(1,)]
    assert "--fence" in summary


@pytest.mark.parametrize("stop", [[], ["--stop-on-hang"]])
def test_a_run_without_the_fence_does_not_fix_a_hang_that_needs_it(mock, convfuzz, stop):
    (mock.folder / "mine").write_text(f"@tier near fenced=yes\n{CASE}\n")
    options = ["--plans", "eng0", "--no-triage"]
    limits = ["--timeout", "1s", *stop]
    hung = mock.sweep("./mine", *options, *limits, fault="endless if fenced", status=1)
    assert mock.sql(FAILED) == [("eng0", "hang")]
    mock.sweep(CASE, *options)
    diff = convfuzz("diff", 1, 2, status=None).stdout
    assert "fixed" not in diff.lower()
    assert "--fence" in hung.stdout


def test_doctor_faults_a_gpu_only_when_asked_and_names_what_it_leaves_out(mock):
    unasked = mock("doctor", fault="no fp8", status=None).stdout
    assert "needs --fence" in unasked
    assert re.search("- +a wrong amax +fp8 needs sm_89", unasked)
    proved = mock("doctor", "--fence", status=None).stdout
    assert re.search(r"ok +one stray read, at the fence +overrun", proved)


def test_a_gpu_that_cannot_fence_claims_no_pass(mock):
    mock.sweep(CASE, "--fence", "--plans", "eng0", fault="no virtual memory", status=3)
    [(status, detail)] = mock.sql("SELECT DISTINCT status, detail FROM results")
    assert status == "skipped" and "cannot fence" in detail


@pytest.mark.parametrize("family", ["eng0", "algo0"])
@pytest.mark.parametrize("step", ["build", "execute"])
@pytest.mark.parametrize(
    ("code", "status", "detail"),
    [
        (5003, "error", "CUDNN_STATUS_EXECUTION_FAILED_CUDART: from the mock"),
        (4004, "oom", "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        (
            3008,
            "unsupported",
            "CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING: check the installation",
        ),
    ],
)
def test_a_status_is_classified_by_its_code(mock, family, step, code, status, detail):
    mock.sweep(CASE, fault=f"{step}={code}@{family}", status=int(status == "error"))
    rows = "SELECT DISTINCT family, status, error_code, detail FROM results WHERE error_code = ?"
    assert mock.sql(rows, code) == [(family, status, code, detail)]


def test_fp8_is_refused_by_name_on_a_gpu_without_it(mock):
    reason = "fp8 needs sm_89 or later, and this GPU is sm_80"
    layer = "c=16 k=16 in=4x4 layout=nhwc"
    assert reason in mock.sweep(layer, "dtype=i8,e4m3", fault="no fp8").stdout
    statuses = "SELECT DISTINCT dtype, status FROM results WHERE status != 'unsupported' ORDER BY 1"
    assert mock.sql(statuses) == [("e4m3", "skipped"), ("i8", "pass")]
    assert reason in mock("check", layer, "dtype=e5m2", fault="no fp8", status=3).stdout


def test_lack_of_memory_is_no_failure(mock):
    mock.sweep(CASE, fault="huge workspace@eng0,huge workspace@algo0")
    oom = "SELECT DISTINCT family FROM results WHERE status = 'oom' AND run = ? ORDER BY 1"
    assert mock.sql(oom, 1) == [("algo0",), ("eng0",)]
    mock.sweep(CASE, fault="describe=4003@Convolution")
    assert mock.sql(oom, 2) == [(f"algo{index}",) for index in range(8)]


def test_a_launch_that_cuda_has_no_memory_for_is_no_failure(mock):
    mock.sweep(CASE, fault="large stack@eng0")
    assert mock.sql("SELECT DISTINCT status FROM results WHERE family = 'eng0'") == [("oom",)]


def test_an_error_that_needs_a_shortage_of_memory_is_found_under_free_mem(mock):
    mock.sweep(CASE, "--plans", "eng0", fault="memory@eng0")
    mock.sweep(CASE, "--plans", "eng0", "--free-mem", "4", fault="memory@eng0", status=1)
    assert mock.sql(FAILED) == [("eng0", "error")]


def test_a_case_with_no_ranked_plan_is_noplan(mock):
    mock.sweep(CASE, fault="build=3000@eng0,build=2000@eng1,build=3000@eng2", status=1)
    assert mock.sql(FAILED) == [("heuristics", "noplan")]


@pytest.mark.parametrize(
    "fault", ["create=1002", "list=1008@A", "engine=1008@eng5", "execute=1002@algo1"]
)
def test_a_broken_installation_ends_the_run_and_is_no_finding(mock, fault):
    result = mock.sweep(CASE, "layout=nhwc", fault=fault, status=3)
    assert "installation of cuDNN is broken" in result.stderr
    if (mock.folder / "convfuzz.db").exists():
        assert not mock.sql("SELECT * FROM results WHERE failed OR error_code IN (1002, 1008)")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("no driver", "no NVIDIA driver is installed"),
        ("old gpu", "needs sm_75 or later"),
        ("create=1001", "cuDNN does not start on GPU 0"),
        ("graph=3000", "no plan for the simplest convolution"),
    ],
)
def test_what_cannot_start_says_why(mock, fault, said):
    assert said in mock.sweep(CASE, fault=fault, status=3).stderr


def test_a_ranked_plan_with_a_name_too_long_keeps_its_place(mock, monkeypatch):
    knobs = "".join(f"_k{knob}=1" for knob in range(43))
    monkeypatch.setenv("MOCK_A", f"eng8{knobs}_k43=1 eng8{knobs}_k43=3 eng1")
    mock.sweep(CASE, "--plans", "eng8", fault="wrong@eng8", status=1)
    rows = mock.sql("SELECT plan, reach FROM results WHERE plan != family ORDER BY reach")
    assert [reach for _, reach in rows] == ["default", "heuristic"]
    assert rows[0][0] != rows[1][0] and rows[0][0].startswith("eng8_k0=1_k1=1_")
    assert mock.sql("SELECT example_plan, confirmed FROM findings") == [(rows[0][0], 1)]


def test_an_engine_with_more_knobs_than_a_name_holds_is_still_varied(mock):
    (mock.folder / "knobs").write_text(f"@tier knobs knobs=3 build=precompiled\n{CASE}\n")
    mock.sweep("./knobs", "--plans", "family=eng8,eng9")
    rows = "SELECT family, status, count(*) FROM results WHERE plan != family GROUP BY 1, 2"
    assert mock.sql(rows) == [("eng8", "pass", 3), ("eng9", "pass", 3)]


def test_a_time_is_the_events_interval_over_the_batch(mock):
    """Every interval of the mock is 50 us, so four executions fill a sample of 200 us."""
    mock.sweep(CASE, "--timed", "--plans", "reach=default")
    assert mock.sql("SELECT time_us, spread_us FROM results") == [(12.5, 0)]
