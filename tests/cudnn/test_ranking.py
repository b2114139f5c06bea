"""Which plans each framework would run, on heuristic lists that the test gives the mock."""

import pytest

CASE = "op=fwd c=2 k=2 in=5x5 filter=2 layout=nhwc"
D, T = "default", "autotune"


@pytest.fixture
def lists(monkeypatch):
    def give(a, b, fallback="eng0"):
        for name, plans in {"A": a, "B": b, "FALLBACK": fallback}.items():
            monkeypatch.setenv(f"MOCK_{name}", plans)

    give("eng3 eng1 eng2_k2=1", "eng3 eng6 eng1")
    return give


def marks(mock):
    """Of the last run: reach, pytorch, xla and ort for each plan that some list has."""
    rows = mock.sql(
        """SELECT plan, reach, pytorch, xla, ort FROM results
           WHERE reach != 'explicit' AND run = (SELECT max(run) FROM runs)"""
    )
    return {plan: tuple(rest) for plan, *rest in rows}


def test_each_framework_reads_its_own_lists(mock, lists):
    mock.sweep(CASE)
    assert marks(mock) == {
        "eng3": ("heuristic", None, None, D),  # it down-converts
        "eng1": (D, D, T, None),
        "eng2_k2=1": ("heuristic", T, T, None),
        "eng6": ("heuristic", None, D, None),
        "eng0": ("fallback", T, None, None),
    }
    assert not mock.sql("SELECT * FROM results WHERE reach = 'explicit' AND pytorch NOT NULL")


@pytest.mark.parametrize("words", ["align=32", "align=256", "align=256 bias=1"])
def test_mode_b_gives_the_settings_that_a_framework_gets_at_any_alignment(mock, lists, words):
    lists("eng1", "eng2_k2=5 eng1")
    mock.sweep(CASE, words)
    assert "eng2_k2=5" in marks(mock)


def test_a_job_configures_no_engine_of_the_other_build(mock):
    mock.sweep(CASE, "--plans", "build=precompiled", fault="config=4000@eng5")
    mock.sweep(CASE, "--no-triage", fault="config=4000@eng5", status=1)
    assert mock.sql("SELECT plan, build FROM results WHERE failed") == [("eng5", "runtime")]


def test_a_case_that_is_not_sent_has_a_reach_but_no_use(mock, lists):
    mock.sweep(CASE, "pad=0:1")
    assert marks(mock)["eng1"] == (D, None, None, None)
    assert marks(mock)["eng3"] == ("heuristic", None, None, D)


def test_a_plan_that_does_not_build_is_passed_over(mock, lists):
    mock.sweep(CASE, fault="build=3000@eng1,build=3000@eng2,build=3000@eng3,build=3000@eng6")
    assert marks(mock) == {"eng0": (D, D, D, None)}


@pytest.mark.parametrize(("code", "reach"), [(3000, D), (5000, "heuristic"), (4004, "heuristic")])
def test_pytorch_goes_on_after_any_error_and_the_reach_after_a_refusal(mock, lists, code, reach):
    mock.sweep(CASE, fault=f"execute={code}@eng1", status=int(code == 5000))
    assert marks(mock)["eng2_k2=1"][:2] == (reach, D)
    assert marks(mock)["eng1"][:2] == ("heuristic" if reach == D else D, T)


def test_pytorch_autotunes_the_first_ten_that_build(mock, lists):
    settings = [f"eng9_k2={a}_k13={b}" for a in (1, 7, 3, 5) for b in (1, 3, 5)]
    lists(" ".join([*settings, "eng1", "eng4"]), "eng1")
    mock.sweep(CASE)
    used = {plan for plan, (_, pytorch, _, _) in marks(mock).items() if pytorch}
    assert used == {plan for plan in settings if "k2=7" not in plan} | {"eng1"}
    assert marks(mock)["eng4"] == ("heuristic", None, T, None)


def test_a_runtime_compiled_default_is_the_only_default(mock, lists):
    lists("eng5 eng1", "eng5 eng1")
    mock.sweep(CASE)
    assert marks(mock)["eng5"] == (D, D, D, D)
    assert marks(mock)["eng1"] == ("heuristic", T, T, None)
    lists("eng2 eng5 eng1", "eng1")
    mock.sweep(CASE, fault="execute=3000@eng2")
    assert marks(mock)["eng1"][:2] == ("heuristic", T)


@pytest.mark.parametrize(
    ("rule", "plans", "never_built"),
    [
        ("pytorch=default", {"eng1"}, ["eng2", "eng4", "eng0", "algo1"]),
        ("pytorch=default,autotune", {"eng1", "eng2", "eng0"}, ["eng4", "algo1"]),
        ("ort=default", {"eng6"}, ["eng2", "eng4", "eng0"]),
        ("default", {"eng1"}, ["eng2", "eng4", "eng0"]),
    ],
)
def test_a_rule_builds_only_the_plans_that_it_needs(mock, lists, rule, plans, never_built):
    lists("eng1 eng2", "eng6 eng4 eng1")
    mock.sweep(CASE, "--plans", rule, fault=",".join(f"build@{plan}" for plan in never_built))
    assert {plan for (plan,) in mock.sql("SELECT plan FROM results")} == plans


@pytest.mark.parametrize(("fault", "status"), [("list@B", "crash"), ("list=4000@B", "error")])
def test_a_failure_of_mode_b_is_its_own_and_costs_no_other_plan(mock, lists, fault, status):
    mock.sweep(CASE, "n=2..13", fault=fault, status=1)
    findings = "SELECT example_plan, status, reach, pytorch, xla, ort, confirmed FROM findings"
    assert mock.sql(findings) == [("heuristics_b", status, "heuristic", None, D, D, 1)]
    defaults = "SELECT plan, status, xla, count(*) FROM results WHERE pytorch = 'default'"
    assert mock.sql(defaults + " GROUP BY 1, 2, 3") == [("eng1", "pass", None, 12)]


def test_mode_b_is_asked_only_for_a_framework_or_by_name(mock, lists):
    unsent = "op=wgrad n=2 c=2 k=2 in=5x5 filter=2 pad=0:1"
    mock.sweep(unsent, fault="list=4000@B")
    assert marks(mock)["eng1"] == (D, None, None, None)
    mock.sweep(unsent, "--plans", "plan=heuristics_b", fault="list=4000@B", status=1)
    assert mock.sql("SELECT example_plan, status FROM findings") == [("heuristics_b", "error")]


def test_a_skip_that_names_mode_b_spares_it_and_its_readers_get_no_marks(mock, lists):
    rule = "plan=heuristics_b"
    mock.sweep(CASE, "n=2", "--skip", rule, "--plans", "default", fault="list@B")
    assert marks(mock) == {"eng1": (D, D, None, None), "heuristics_b": ("heuristic", None, D, D)}
    assert mock.sql("SELECT plan FROM results WHERE status = 'skipped'") == [("heuristics_b",)]
    mock.sweep(CASE, "n=2", "--skip", "reach=heuristic")
    assert marks(mock)["eng3"][3] == D


def test_a_finding_has_the_strongest_use_among_its_trials(mock, lists):
    lists("eng2_k2=1 eng2_k2=3", "eng1 eng2_k2=3")
    mock.sweep(CASE, fault="wrong@eng2", status=1)
    assert mock.sql("SELECT pytorch, xla, ort FROM findings") == [(D, T, None)]


def test_only_the_runtime_lanes_compile_to_learn_that_a_fused_case_has_no_plan(mock, lists):
    lists("eng5", "eng5", "eng5")
    fused = CASE, "residual=separate bias=1 activation=relu", "--no-triage"
    mock.sweep(*fused, "--plans", "build=precompiled", fault="build=3000@eng5")
    mock.sweep(*fused, fault="build=3000@eng5", status=1)
    assert mock.sql("SELECT run, status FROM results WHERE plan = 'heuristics'") == [(2, "noplan")]
    assert mock.sql("SELECT confirmed FROM findings") == [(1,)]


def test_a_missing_part_of_the_installation_is_not_noplan(mock, lists):
    lists("eng5", "eng5", "eng5")
    mock.sweep(CASE, fault="build=3008@eng5")
    ((status, detail),) = mock.sql("SELECT status, detail FROM results WHERE plan = 'heuristics'")
    assert status == "unsupported" and "check the installation" in detail


def test_the_views_give_refusals_skips_and_notes(mock, lists):
    mock.sweep(CASE, "pad=0,0:1", "--skip", "eng0", "--skip", "eng4 op=fwd")
    assert mock.sql(
        "SELECT DISTINCT plan, detail, skip_rule FROM results WHERE skip_rule NOT NULL"
    ) == [
        ("eng0", "--skip", "eng0"),
        ("eng4", "--skip", "eng4 op=fwd"),
    ]
    assert mock.sql("SELECT reason, trials FROM omissions") == [("--skip", 4)]
    refusals = (
        "SELECT DISTINCT refusal, detail FROM results WHERE status = 'unsupported' ORDER BY 1"
    )
    assert mock.sql(refusals) == [
        ("CUDNN_STATUS_NOT_SUPPORTED: no such algorithm", None),
        ("the legacy API takes only equal padding", None),
    ]
    notes = dict(mock.sql("SELECT plan, notes FROM results"))
    assert notes["eng1"] == "STRICT_NAN_PROP,FULL_PRECISION_MATH"
    assert (notes["eng3"], notes["eng7"]) == ("TENSOR_CORE,DOWN_CONVERT_INPUTS", None)


@pytest.mark.parametrize(
    ("words", "plan", "said", "autotuned"),
    [
        ("", "eng1", "Wrote", False),
        ("", "eng9_k2=5_k13=5", "Wrote", True),  # past the autotuner's first ten
        ("", "eng6", "PyTorch never runs this plan on this case", None),
        ("", "eng3", "PyTorch never runs this plan on this case", None),
        ("pad=0:1", "eng1", "PyTorch pads the input itself", None),
    ],
)
def test_the_pytorch_reproducer_is_written_only_where_it_can_run_the_plan(
    mock, lists, words, plan, said, autotuned
):
    settings = [f"eng9_k2={a}_k13={b}" for a in (1, 3, 5) for b in (1, 3, 5)]
    lists(" ".join(["eng3 eng1 eng2", *settings]), "eng6")
    fault = f"wrong@{plan.partition('_')[0]}"
    case = f"op=fwd c=1 k=1 in=1x1 filter=1 {words}"
    options = ("--only", "batch", "--skip", "elements=64..")  # the mock is slow on larger probes
    result = mock("bisect", case, "--plans", f"plan={plan}", *options, "-o", "r", fault=fault)
    assert [line for line in result.stdout.splitlines() if "repro.py" in line and said in line]
    if autotuned is not None:
        source = (mock.folder / "r/repro.py").read_text()
        assert ("cudnn.benchmark_limit = 0" in source) == autotuned
        assert ("ENGINE, KNOBS = 9, {2: 5, 13: 5}" in source) == autotuned
