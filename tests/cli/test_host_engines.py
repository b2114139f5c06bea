"""Knobs and runtime-compiled plans, on the engines that the host target has for tests."""

import itertools

import pytest

SPACE = "op=fwd,dgrad,wgrad n=1..2 c=2 k=3 in=5x4 filter=2"
CASE = "op=fwd c=2 k=2 in=9 filter=2"


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    monkeypatch.setenv("CONVFUZZ_HOST_ENGINES", "1")


def preset(convfuzz, *lines):
    (convfuzz.folder / "mine").write_text("\n".join(lines) + "\n")
    return "./mine"


def test_they_are_absent_unless_asked_for(convfuzz, monkeypatch):
    query = "SELECT DISTINCT plan, reach, build, status FROM results WHERE run = ? ORDER BY 1"
    convfuzz("sweep", "--target", "host", SPACE)
    monkeypatch.delenv("CONVFUZZ_HOST_ENGINES")
    convfuzz("sweep", "--target", "host", SPACE)
    direct = ("direct", "default", "precompiled", "pass")
    gemm = ("gemm", "heuristic", "precompiled", "pass")
    assert convfuzz.sql(query, 1) == [
        direct,
        ("eng0", "explicit", "precompiled", "pass"),
        ("eng1", "heuristic", "runtime", "pass"),
        gemm,
    ]
    assert convfuzz.sql(query, 2) == [direct, gemm]


def test_a_knob_tier_runs_settings_of_its_own_build_and_is_replayed(convfuzz):
    tier = preset(convfuzz, "@tier knobs knobs=3 build=precompiled", SPACE)
    convfuzz("sweep", "--target", "host", tier, "--name", "first")
    convfuzz("sweep", "--target", "host", "--like", "first")
    query = "SELECT case_text, plan, status FROM results WHERE run = ? ORDER BY 1, 2"
    assert convfuzz.sql(query, 1) == convfuzz.sql(query, 2)
    settings = """SELECT family, status, count(*) FROM results
                  WHERE run = 1 AND plan != family GROUP BY case_text, 1, 2"""
    assert convfuzz.sql(settings) == [("eng0", "pass", 3)] * 6


def test_a_setting_that_does_not_suit_the_case_is_drawn_again(convfuzz):
    tier = preset(convfuzz, "@tier knobs knobs=5 build=precompiled", "op=fwd c=2 k=2 in=3 filter=2")
    convfuzz("sweep", "--target", "host", tier)
    plans = [plan for (plan,) in convfuzz.sql("SELECT plan FROM results WHERE plan != family")]
    assert len(plans) == 5 and all(plan[-1] in "01" for plan in plans)


def test_a_crash_of_one_knob_is_blamed_on_its_settings_alone(convfuzz):
    tier = preset(convfuzz, "@tier knobs knobs=16 build=precompiled", CASE)
    convfuzz("sweep", "--target", "host", tier, "--inject", "crash eng0 k1=5", status=1)
    rows = convfuzz.sql("SELECT plan LIKE '%k1=5', status FROM results")
    assert len(rows) == 3 + 16 and set(rows) == {(0, "pass"), (1, "crash")}


def test_a_budget_gives_the_runtime_lanes_cases_of_their_own(convfuzz):
    tier = preset(
        convfuzz, "@tier slow knobs=1 build=runtime", "op=fwd n=1..3 c=2 k=2 in=9 filter=2"
    )
    convfuzz("sweep", "--target", "host", tier, "--for", "5m", "--inject", "wrong n=2", status=1)
    rows = "SELECT n, family, build, status, count(*) FROM results GROUP BY 1, 2, 3, 4"
    assert convfuzz.sql(rows) == [
        (1, "eng1", "runtime", "pass", 2),
        (2, "eng1", "runtime", "wrong", 2),
        (3, "eng1", "runtime", "pass", 2),
    ]


def test_the_profile_names_the_family_and_the_case_that_take_the_time(convfuzz, monkeypatch):
    monkeypatch.setenv("CONVFUZZ_PROFILE", "1")
    slow = ["--inject", "slow eng0 k=3", "--plans", "build=precompiled", "--lanes", 1]
    result = convfuzz("sweep", "--target", "host", "op=fwd c=2 k=2,3 in=9..18 filter=2", *slow)
    lines = result.stderr.splitlines()
    first = {line.split()[-1]: after for line, after in itertools.pairwise(lines) if " by " in line}
    assert first["family:"].endswith("%  fwd eng0, explicit")
    # A lane's first case also pays for its memory, and may come ahead of the slow ones.
    top = lines[lines.index(first["case:"]) :][:2]
    assert any(" k=3 " in line for line in top)


def test_a_runtime_plan_that_becomes_the_default_leaves_no_other(convfuzz):
    convfuzz("sweep", "--target", "host", CASE, "--inject", "unsupported family=direct,gemm")
    assert convfuzz.sql("SELECT plan FROM results WHERE reach = 'default'") == [("eng1",)]
