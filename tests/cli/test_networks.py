"""A workload's verdict and time, by network and layer, and what `check` says of speed."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

HOST = ["--target", "host"]
NET = """\
@tier captured timed=yes real=yes
c=2 k=4 in=6x6 filter=3           # stem
c=4 k=4 in=6x6 filter=3           # block.0; block.1
c=4 k=2 in=6x6 filter=1           # <head>
c=4 k=8 in=6x6 filter=1 mode=conv # flipped
"""
DAMAGE = [
    *("--inject", "nan direct op=wgrad c=2"),
    *("--inject", "nan gemm op=fwd k=2"),
    *("--inject", "nan gemm op=fwd k=8"),
]


@pytest.fixture(autouse=True)
def net(convfuzz):
    (convfuzz.folder / "net.txt").write_text(NET)


def networks(convfuzz, *words, status=0):
    document = json.loads(convfuzz(*words, "--format", "json", status=status).stdout)
    return {network["name"]: network for network in document["networks"]}


def by_label(network, key):
    return {layer["labels"][0]: layer[key] for layer in network["layers"]}


@pytest.mark.parametrize("command", ["sweep", "check"])
def test_the_verdict_leads_and_sorts_layers_by_who_meets_them(convfuzz, command):
    lines = convfuzz(command, "net.txt", *HOST, *DAMAGE, status=1).stdout.splitlines()
    assert lines[0] == (
        "net.txt: 1 of 4 layers fails under a plan that a framework takes by default, "
        "and 1 only under autotuning, and 1 only in plans that no framework takes."
    )
    verdict = "\n".join(lines[: lines.index("")])
    assert "by default     stem: nan in wgrad direct" in verdict
    assert "autotuning     <head>: nan in fwd gemm" in verdict
    assert "no framework   flipped: nan in fwd gemm" in verdict
    assert "block" not in verdict


def test_a_defect_names_its_layers_and_a_layer_its_defect(convfuzz):
    damage = ["--inject", "nan direct c=2", "--inject", "error gemm c=7"]
    words = ["sweep", "c=7 k=1 in=4 filter=1", "net.txt", *HOST, *damage]
    output = convfuzz(*words, status=1).stdout
    [(name,)] = convfuzz.sql("SELECT name FROM defects WHERE status = 'nan'")
    assert f"stem: nan in fwd, dgrad, wgrad direct, defect {name} (" in output
    assert "your workload: stem" in output
    assert "your workload: no layer" in output


def test_an_imported_case_keeps_every_layers_name(convfuzz):
    names = [f"%a_convolution_with_a_long_name.{i}" for i in range(12)]
    (convfuzz.folder / "module.txt").write_text(
        "".join(
            f"{name} = f32[1,2,4,4]{{3,2,1,0}} convolution(f32[1,2,6,6]{{3,2,1,0}} %x, "
            "f32[2,2,3,3]{3,2,1,0} %w), window={size=3x3}, dim_labels=bf01_oi01->bf01, "
            f'metadata={{op_name="{name[1:]}"}}\n'
            for name in names
        )
    )
    network = networks(convfuzz, "sweep", "module.txt", *HOST)["module.txt"]
    assert [len(layer["labels"]) for layer in network["layers"]] == [len(names)]
    assert network["time"]["total_us"] > 0


def test_a_clean_run_says_what_it_did_not_check(convfuzz):
    whole = convfuzz("sweep", "net.txt", *HOST).stdout
    assert whole.splitlines()[0].endswith("trials of the 4 layers tried.")
    assert "not checked" not in whole
    assert "safe" not in whole

    words = ["sweep", "net.txt", "data=exact", *HOST, "--skip", "direct k=2"]
    assert "but not all was checked" in convfuzz(*words).stdout
    gaps = by_label(networks(convfuzz, *words)["net.txt"], "not_checked")
    assert gaps["<head>"] == ["skipped"]
    assert gaps["stem"] == ["precision"]

    narrow = networks(convfuzz, "sweep", "net.txt", *HOST, "--plans", "reach=default")
    assert by_label(narrow["net.txt"], "not_checked")["stem"] == ["autotuned_not_run"]
    assert "autotuning tries" in convfuzz("check", "net.txt", *HOST, "--plans", "direct").stdout
    assert "not checked" not in convfuzz("check", "net.txt", *HOST).stdout


def test_a_layer_without_a_label_is_named_by_the_cases_that_fail(convfuzz):
    layer = "dtype=f32 c=2 k=4 in=6x6 filter=3x3"
    forms = [layer, f"{layer} bias=1 activation=relu", f"{layer} residual=separate"]
    (convfuzz.folder / "fused.txt").write_text("\n".join(forms))
    damage = ["--inject", "nan direct bias=1", "--inject", "error direct residual=separate"]
    output = convfuzz("sweep", "fused.txt", *HOST, *damage, status=1).stdout
    assert output.startswith("fused.txt: 1 of 1 layer fails")
    named = re.findall(r"^  .{14} (.*): (nan|error) in fwd fused", output, re.MULTILINE)
    assert sorted(named) == [(forms[1], "nan"), (forms[2], "error")]
    assert f"your workload: {forms[1]}" in output
    convfuzz("check", *forms[1].split(), *HOST, *damage, status=1)


def test_a_tier_that_draws_graphs_is_no_part_of_a_network(convfuzz):
    (convfuzz.folder / "drawn.txt").write_text(
        "@tier own\n@network\nop=fwd dtype=f16 c=4 k=4 in=4x4 filter=1 # a\n"
        "@tier drawn fuse=yes\n@network\n"
        "op=fwd dtype=i8 n=1..40 c=4 k=4 in=4x4 filter=1 layout=nhwc bias=0 # a; b\n"
    )
    found = networks(convfuzz, "sweep", "drawn.txt", *HOST)
    assert convfuzz.sql("SELECT 1 FROM results WHERE outtype = 'i8' AND graph = 'plain'")
    assert {name: len(network["layers"]) for name, network in found.items()} == {"a": 1}


def test_a_space_to_search_is_no_network(convfuzz):
    (convfuzz.folder / "space.txt").write_text("op=fwd c=1..3 k=1 in=4 filter=1 # mine\n")
    assert networks(convfuzz, "sweep", "space.txt", *HOST) == {}


def test_files_of_one_name_are_two_networks_with_their_own_labels(convfuzz):
    (convfuzz.folder / "other").mkdir()
    (convfuzz.folder / "other/net.txt").write_text("c=2 k=4 in=6x6 filter=3 # first\n")
    found = networks(convfuzz, "sweep", "net.txt", "other/net.txt", *HOST)
    assert [layer["labels"] for layer in found["other/net.txt"]["layers"]] == [["first"]]
    assert sorted(by_label(found["net.txt"], "labels").values()) == [
        ["<head>"],
        ["block.0", "block.1"],
        ["flipped"],
        ["stem"],
    ]


def test_a_replay_keeps_the_network_and_diff_marks_what_is_new(convfuzz):
    convfuzz("sweep", "net.txt", *HOST, *DAMAGE[2:4], "--name", "old", status=1)
    (convfuzz.folder / "net.txt").unlink()
    convfuzz("sweep", "--like", "old", *HOST, *DAMAGE[:4], "--name", "new", status=1)
    network = networks(convfuzz, "diff", "old", "new", status=1)["net.txt"]
    failures = by_label(network, "failures")
    assert [(f["exposure"], f["pytorch"], f["new"]) for f in failures["stem"]] == [
        ("default", "default", True)
    ]
    assert [f["new"] for f in failures["<head>"]] == [False]
    assert network["time"]["change"] == "no_change"
    assert network["time"]["untimed_layers"] == 1

    table = convfuzz("diff", "old", "new", status=1).stdout
    assert table.splitlines()[2].startswith("net.txt, in NEW: ")
    assert "stem: newly nan in wgrad" in table
    assert "1 of 4 layers not timed in both runs" in table
    page = convfuzz("report", "old", "new", "-o", "-").stdout
    assert "stem: newly nan in wgrad" in page
    assert "&lt;head&gt;: nan in fwd" in page
    assert "no change" in page


def test_a_shared_layer_counts_once_in_each_network(convfuzz):
    (convfuzz.folder / "two.txt").write_text(
        "@tier two timed=yes real=yes\n@network\n@words op=fwd\n"
        "c=1 k=1 in=4 filter=1 # a; b\nc=1 k=1 in=4 filter=1 # a\n"
        "c=2 k=1 in=4 filter=1 # a\nc=3 k=1 in=4 filter=1 # c\n"
    )
    convfuzz("sweep", "two.txt", *HOST, "--name", "old")
    convfuzz("sweep", "--like", "old", *HOST, "--name", "new", "--inject", "slow c=1,2")
    found = networks(convfuzz, "diff", "old", "new", status=1)
    changes = {name: network["time"]["change"] for name, network in found.items()}
    assert changes == {"a": "slower", "b": "slower", "c": "no_change"}
    times = dict(convfuzz.sql("SELECT c, time_us FROM results WHERE run = 2 AND time_us"))
    assert found["a"]["time"]["new_us"] == pytest.approx(times[1] + times[2], rel=1e-5)
    assert found["b"]["time"]["new_us"] == pytest.approx(times[1])
    assert networks(convfuzz, "diff", "new", "old")["b"]["time"]["change"] == "faster"


def test_times_of_format_1_are_not_held_against_the_devices(convfuzz):
    convfuzz("sweep", "net.txt", "op=fwd", *HOST, "--name", "old", "--inject", "slow c=2")
    convfuzz("sweep", "--like", "old", *HOST, "--name", "new")
    with closing(sqlite3.connect(convfuzz.folder / "convfuzz.db")) as database, database:
        database.execute("UPDATE _run SET first_format = 1 WHERE name = 'old'")
    time = networks(convfuzz, "diff", "old", "new")["net.txt"]["time"]
    assert time["change"] == "not_compared"


def test_diff_names_the_flag_that_times_a_plain_file(convfuzz):
    (convfuzz.folder / "plain.txt").write_text("c=2 k=4 in=6x6 filter=3\n")
    convfuzz("sweep", "plain.txt", *HOST, "--name", "old")
    assert "--timed" in convfuzz("diff", "old", "old").stdout


def test_networks_without_a_common_time_share_a_line(convfuzz):
    lines = "".join(f"op=fwd c={c} k=1 in=4 filter=1 # net{c}\n" for c in range(1, 7))
    (convfuzz.folder / "six.txt").write_text("@tier six timed=yes\n@network\n" + lines)
    convfuzz("sweep", "six.txt", *HOST, "--name", "old")
    convfuzz("sweep", "six.txt", *HOST, "--name", "new", "--skip", "c=2..")
    output = convfuzz("diff", "old", "new", status=3).stdout
    assert re.search(r"net1 +.* -> ", output)
    assert re.search(r"not compared +net., net., net. and 2 more: no layer .* both runs\n", output)


CASE = ["op=fwd", "dtype=f16", "c=2", "k=2", "in=4x4", "filter=3"]


def test_check_compares_a_slow_default_with_what_is_faster(convfuzz):
    slow = ["--inject", "slow direct dtype=f16 layout=nchw"]
    output = convfuzz("check", *CASE, *HOST, *slow).stdout
    assert "times as long as gemm" in output
    assert "times as long as the default plan with layout=nhwc" in output
    assert "times as long as the default plan with dtype=f32" in output
    assert convfuzz.sql("SELECT DISTINCT dtype, layout FROM results") == [("f16", "nchw")]
    assert "times as long" not in convfuzz("check", *CASE, *HOST).stdout


def test_check_offers_nothing_that_fails_and_is_not_failed_by_its_own_cases(convfuzz):
    slow = ["--inject", "slow direct dtype=f16 layout=nchw"]
    broken = ["--inject", "nan layout=nhwc", "--inject", "crash dtype=f32"]
    output = convfuzz("check", *CASE, *HOST, *slow, *broken).stdout
    assert output.count("times as long") == 1
    assert convfuzz.sql("SELECT count(*) FROM findings") == [(0,)]
    output = convfuzz("check", *CASE, *HOST, *slow, "--inject", "nan gemm data=real", status=1)
    assert "times as long as gemm" not in output.stdout


def test_checks_json_has_the_networks_and_the_slow_defaults(convfuzz):
    network = networks(convfuzz, "check", "net.txt", *HOST, *DAMAGE, status=1)["net.txt"]
    assert [f["op"] for f in by_label(network, "failures")["stem"]] == ["wgrad"]
    slow = ["--inject", "slow direct", "--format", "json"]
    [found] = json.loads(convfuzz("check", *CASE, *HOST, *slow).stdout)["slow_defaults"]
    assert (found["default"]["plan"], found["faster"]["plan"]) == ("direct", "gemm")
