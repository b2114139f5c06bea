"""`audit` names the layers that lie in a known defect, and runs nothing."""

import json
import shlex

import pytest

VOLUME = "dtype=f16 n=3 c=12 k=12 groups=3 in=16x65x28 filter=4x5x3 pad=0x3x0 stride=4x1x3"
PLANE = "op=wgrad dtype=f16 n=32 c=12 k=12 groups=3 in=56x56 filter=3 pad=1"
PLAIN = "dtype=f16 n=3 c=16 k=16 in=16x16 filter=3"
FIXED = "op=fwd dtype=bf16 c=16 k=16 in=124x1282x722 filter=1x3x3"


def audit(convfuzz, *words, status):
    return json.loads(convfuzz("audit", *words, "--format", "json", status=status).stdout)


def names(result):
    return [defect["name"] for defect in result["defects"]]


def test_odd_groups_are_flagged_by_label_with_the_case_that_shows_them(convfuzz):
    lines = [f"{PLAIN} # stem", f"{VOLUME} layout=nhwc # enc.2", f"{VOLUME} layout=nhwc # dec.2"]
    (convfuzz.folder / "net.txt").write_text("\n".join(lines))
    result = audit(convfuzz, "net.txt", "--framework", "pytorch", status=1)
    assert (result["layers"], result["cases"], result["layers_met"]) == (3, 9, 2)
    [defect] = result["defects"]
    assert defect["name"] == "odd-groups"
    assert [(layer["label"], layer["pytorch"]) for layer in defect["layers"]] == [
        ("enc.2", "default"),
        ("dec.2", "default"),
    ]
    assert defect["check"] == f"convfuzz check op=wgrad {VOLUME} layout=nhwc"
    table = convfuzz("audit", "net.txt", status=1).stdout
    for part in ("enc.2", defect["workaround"], defect["check"], "2 of 3 layers lie in 1 known"):
        assert part in table
    assert "stem" not in table
    assert [path.name for path in convfuzz.folder.iterdir()] == ["net.txt"]


def test_real_networks_pass_but_are_never_called_safe(convfuzz):
    table = convfuzz("audit", "models", "n=64", status=0).stdout
    assert "H100 and H200 with cuDNN 9.14, 9.19" in table
    assert "There may be others" in table and "safe" not in table
    assert names(audit(convfuzz, "models", "n=64", status=0)) == []
    assert "runtime-channels-first" in names(audit(convfuzz, "models", "n=64", "--all", status=0))


def test_a_defect_of_some_batch_sizes_flags_only_those(convfuzz):
    layer = ("op=wgrad", "dtype=f16", "c=8", "k=8", "in=65x65", "filter=1", "layout=nhwc")
    assert names(audit(convfuzz, *layer, "n=1", status=1)) == ["pointwise-long-sum"]
    assert names(audit(convfuzz, *layer, "n=64", status=0)) == []
    of_deeplab = "op=wgrad dtype=f16 c=256 k=128 in=130x130 filter=1 layout=nhwc"
    assert names(audit(convfuzz, of_deeplab, status=1)) == ["pointwise-long-sum"]


@pytest.mark.parametrize(
    ("words", "framework", "status"),
    [
        (f"op=wgrad {VOLUME} layout=nhwc", "ort", 0),  # it does not train
        (f"{VOLUME} layout=nhwc".replace("0x3x0", "0x3:2x0"), "pytorch", 0),  # it pads for itself
        (f"{VOLUME} layout=nhwc".replace("groups=3", "groups=6"), "pytorch", 0),
        (PLANE.replace("wgrad", "dgrad").replace("n=32", "n=8"), "pytorch", 1),  # eng22 is first
        (PLANE, "xla", 1),
        (PLANE.replace("f16", "f64"), "xla", 0),
    ],
)
def test_a_layer_counts_only_where_the_framework_meets_it(convfuzz, words, framework, status):
    audit(convfuzz, words, "--framework", framework, status=status)


def test_xla_is_asked_about_the_layout_that_it_chooses(convfuzz):
    [defect] = audit(convfuzz, PLANE, "--framework", "xla", status=1)["defects"]
    assert defect["check"].endswith("layout=nhwc")


def test_all_lists_the_rest_without_changing_the_status(convfuzz):
    result = audit(convfuzz, f"op=wgrad {PLAIN} pad=0:1".replace("f16", "bf16"), "--all", status=0)
    checks = {defect["name"]: defect["check"] for defect in result["defects"]}
    assert "pad=0:1" in checks["unequal-padding"]
    assert checks["split-sum-bf16"].endswith("data=real")
    assert shlex.split(checks["texture-knob"])[-2:] == ["--plans", "eng20_k3=1"]


@pytest.mark.parametrize(
    ("version", "status", "covered"),
    [
        ("9.14", 1, True),
        ("91900", 0, True),
        ("9.19.0.56", 0, True),
        ("9.17.1", 1, False),
        ("9.8", 1, False),
        ("10.2", 0, False),
    ],
)
def test_an_untried_version_takes_the_defects_of_its_neighbours(convfuzz, version, status, covered):
    words = (FIXED, "--cudnn-version", version)
    assert audit(convfuzz, *words, status=status)["knowledge"]["covers_version"] == covered
    assert ("knows nothing of" in convfuzz("audit", *words, status=status).stdout) != covered
    audit(convfuzz, PLANE, "--cudnn-version", version, status=1)


def test_the_defects_of_a_database_count_once(convfuzz):
    space = ("op=fwd", "dtype=f32", "n=1..6", "c=2", "k=2", "in=6x6", "filter=3")
    injections = ("--inject", "wrong direct n=5..", "--inject", "overrun gemm n=3")
    for _ in range(2):
        convfuzz("sweep", *space, "--target", "host", *injections, status=1)
    found = dict(convfuzz.sql("SELECT status, name FROM defects"))
    layer = "op=fwd dtype=f16 c=8 k=8 in=9x9 filter=1 layout=nhwc"
    assert names(audit(convfuzz, layer, "n=64", "--db", "convfuzz.db", status=1)) == [
        found["wrong"]
    ]
    assert names(audit(convfuzz, layer, "n=64", status=0)) == []
    tuned = (layer, "n=3", "--db", "convfuzz.db", "--all", "--framework")
    assert found["overrun"] in names(audit(convfuzz, *tuned, "pytorch", status=0))
    assert found["overrun"] in names(audit(convfuzz, *tuned, "xla", status=1))
    audit(convfuzz, layer.replace("fwd", "wgrad"), "n=64", "--db", "convfuzz.db", status=0)


@pytest.mark.parametrize("data", ["exact", "real"])
def test_a_defect_that_only_exact_data_shows_is_named_for_any_layer(convfuzz, data):
    layer = "op=fwd dtype=f32 c=3 k=17 in=32x32 filter=3x3 bias=1"
    words = ("audit", layer, f"data={data}", "--all", "--framework", "pytorch", "--format", "json")
    checks = {
        each["name"]: each["check"] for each in json.loads(convfuzz(*words).stdout)["defects"]
    }
    assert checks["tf32-bias"] == f"convfuzz check {layer}"


def test_a_stored_defect_reaches_the_frameworks_that_its_trials_did(convfuzz):
    space = ("op=fwd", "n=1..6", "c=2", "k=2", "in=6x6", "filter=3", "--target", "host")
    convfuzz("sweep", *space, "--inject", "wrong gemm n=5..", status=1)
    assert convfuzz.sql("SELECT pytorch, xla FROM defects") == [("autotune", "autotune")]
    layer = ("op=fwd n=64 c=8 k=8 in=9x9 filter=1", "--db", "convfuzz.db", "--framework")
    audit(convfuzz, *layer, "xla", status=1)  # which autotunes by default
    audit(convfuzz, *layer, "pytorch", status=0)


def test_a_label_cannot_act_on_the_terminal(convfuzz):
    (convfuzz.folder / "net.txt").write_bytes(f"{PLANE} # a\u202eb".encode() + b"\xff")
    table = convfuzz("audit", "net.txt", status=1).stdout
    assert "\u202e" not in table and r"b\xff" in table
    assert audit(convfuzz, "net.txt", status=1)["defects"][0]["layers"][0]["label"].startswith("a")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "give a case"),
        (("missing.txt",), "missing.txt"),
        (("smoke",), "not a list of layers"),
        (("dtype=f16 n=1..9999 c=1..9999 k=1 in=1 filter=1",), "2,000,000"),
        ((PLAIN, "--cudnn-version", "9"), "not a version"),
        ((PLAIN, "--cudnn-version", "9.14..9.19"), "not a version"),
        ((PLAIN, "--framework", "pytroch"), "'pytorch'"),
        ((PLAIN, "--db", "missing.db"), "missing.db"),
    ],
)
def test_bad_input_is_refused(convfuzz, words, message):
    result = convfuzz("audit", *words, status=2)
    assert message in result.stderr and not result.stdout
