"""`import` on what libraries print. tests/unit/test_import.c damages the samples."""

import json
import re
from pathlib import Path

import pytest

REPORTS = Path(__file__).resolve().parent.parent / "reports"
EXPECTED = dict(line.split("\t") for line in (REPORTS / "expected.tsv").read_text().splitlines())


def sample(name):
    return (REPORTS / name).read_text()


def assert_gives(convfuzz, text, words, *extra):
    result = convfuzz("import", "-", *extra, input=text)
    assert result.stdout == convfuzz("list", words).stdout
    return result.stderr


def refusal(convfuzz, text):
    result = convfuzz("import", "-", input=text, status=2)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert "capture" in result.stderr
    return result.stderr


@pytest.mark.parametrize("name", [name for name in EXPECTED if EXPECTED[name] != "refused"])
def test_sample(convfuzz, name):
    cases = re.sub("  # .*", "", convfuzz("import", REPORTS / name).stdout)
    assert cases == convfuzz("list", EXPECTED[name]).stdout


def test_text_without_shapes_is_refused(convfuzz):
    assert "CUDNN_STATUS_NOT_SUPPORTED, but not" in refusal(convfuzz, sample("no-shapes.txt"))
    assert "no convolution found" in refusal(convfuzz, "Training failed, please help.\n")
    assert "no convolution found" in refusal(convfuzz, "")


def test_one_paste_may_hold_every_format(convfuzz):
    cases = convfuzz("import", "-", input="\n".join(map(sample, EXPECTED))).stdout
    cases = re.sub("  # .*", "", cases).splitlines()
    expected = "\n".join(words for words in EXPECTED.values() if words != "refused")
    assert sorted(cases) == sorted(set(convfuzz("list", "-", input=expected).stdout.splitlines()))


def test_words_override(convfuzz):
    words = EXPECTED["pytorch-algorithm.txt"].replace("n=2", "n=7,8").replace("f32", "f16")
    notes = assert_gives(convfuzz, sample("pytorch-algorithm.txt"), words, "n=7,8", "dtype=half")
    assert "CUDNN_STATUS_EXECUTION_FAILED, plan algo5" in notes


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("pytorch-algorithm.txt", "padding = [1, 1, 0]", "padding = [1, 0, 0]", "give 64x62"),
        ("pytorch-quoted-3d.txt", "groups = 2", "groups = 1", "c=8 and c=4"),
        ("pytorch-quoted-3d.txt", "dimA = 2, 6,", "dimA = 3, 6,", "n=2 and n=3"),
        ("pytorch-quoted-3d.txt", "BFLOAT16", "UINT8", "CUDNN_DATA_UINT8"),
        ("cudnn-graph.log", "[3,24,6,14]", "[3,24,7,14]", "its output is 7x14"),
        ("frontend-json.txt", '"post_padding":[1,1]', '"post_padding":[0,0]', "give 9x9"),
        ("frontend-json.txt", "[2,6,20,20]", "[2,6,20,99999999999999999]", "limit"),
        ("xla-shapes.txt", "stride=2x1", "stride=1x1", "give 30x16"),
        ("xla-shapes.txt", "size=3x5", "size=3x3", "size of its window"),
        ("xla-shapes.txt", "0_0}", "0_0 lhs_dilate=2x2}", "lhs_dilate"),
        ("xla-shapes.txt", "0_0}", "0_0 rhs_reversal=1x0}", "only some dimensions"),
        ("xla-shapes.txt", "feature_group", "batch_group", "batch_group_count"),
        ("xla-shapes.txt", "f32[", "s8[", "op=wgrad does not go with dtype=i8"),
    ],
)
def test_contradiction_is_refused(convfuzz, name, old, new, reason):
    assert old in sample(name)
    assert reason in refusal(convfuzz, sample(name).replace(old, new))


def test_dump_outranks_the_snippet_and_the_users_script(convfuzz):
    script = "x = torch.randn(2, 256, 64, 64)\nnn.Conv2d(256, 256, 3, padding=1)(x)\n"
    text = sample("pytorch-algorithm.txt").replace("CUDNN_DATA_FLOAT", "CUDNN_DATA_BFLOAT16")
    text = text.replace("torch.float,", "torch.unsupported,").replace("NCHW", "NHWC")
    text = text.replace("1048576, 4096, 64, 1", "1048576, 1, 16384, 256")
    words = EXPECTED["pytorch-algorithm.txt"].replace("f32", "bf16").replace("nchw", "nhwc")
    assert "assumed" not in assert_gives(convfuzz, script + text, words)


def test_snippet_fills_in_for_the_dump(convfuzz):
    text, words = sample("pytorch-algorithm.txt"), EXPECTED["pytorch-algorithm.txt"]
    snippet, dump = text.split("ConvolutionParams")
    every_pass = words.replace("wgrad", "fwd,dgrad,wgrad")
    assert_gives(convfuzz, text[: text.index("output: Tensor")], every_pass)
    assert_gives(convfuzz, snippet.replace("[1, 1],", "[1, 1, 0],"), every_pass)
    assert_gives(convfuzz, snippet + "Backward filter algorithm: 5", words)
    assert_gives(convfuzz, dump, words)


def test_pointers_and_strides_give_alignment_and_gaps(convfuzz):
    text = sample("pytorch-algorithm.txt").replace("0x7fb936000000", "0x7fb936000004")
    text = text.replace("1048576, 4096, 64, 1", "1179648, 4608, 72, 1", 1)
    assert_gives(convfuzz, text, EXPECTED["pytorch-algorithm.txt"] + " xgap=0x0x8x0 align=4")


def xla(result, operands, window, labels, target, rest=""):
    return (
        f"%c = ({result}, u8[0]{{0}}) custom-call({operands}), window={{{window}}}, "
        f'dim_labels={labels}, custom_call_target="__cudnn$conv{target}"{rest}\n'
    )


def test_xla_layout_is_in_the_braces(convfuzz):
    operands = "f32[2,9,8,5]{2,1,3,0} %copy.3, f32[3,2,5,7]{1,0,2,3} %copy.4"
    text = xla(
        "f32[2,9,6,7]{2,1,3,0}",
        operands,
        "size=3x2 pad=0_2x0_0 rhs_dilate=1x2 rhs_reversal=1x1",
        "b01f_01io->b01f",
        "Forward",
    )
    words = "op=fwd n=2 c=5 k=7 in=9x8 filter=3x2 pad=0:2x0 dilation=1x2 mode=conv"
    assert "plan eng28_k2=3_k3=0" in assert_gives(
        convfuzz, "Trying algorithm eng28{k2=3,k3=0} for conv " + text, words
    )


def test_xla_operands_without_shapes(convfuzz):
    text = xla(
        "f32[4,3,3,6]{3,2,1,0}",
        "%x.1, %dy.2",
        "size=3x3 stride=2x2",
        "b01f_o01i->b01f",
        "BackwardFilter",
    )
    assert "missing n= in= (the operand %x.1 has no shape" in refusal(convfuzz, text)
    words = "op=wgrad n=2 c=6 k=4 in=9x9 filter=3 stride=2 layout=nhwc"
    assert_gives(convfuzz, text, words, "n=2", "in=9x9")
    definitions = (
        "%x.1 = f32[2,9,9,6]{3,2,1,0} parameter(0)\n%dy.2 = f32[2,4,4,4]{3,2,1,0} copy()\n"
    )
    assert_gives(convfuzz, text + definitions, words)
    assert_gives(convfuzz, definitions + "%pad = f32[] constant(0)\n" * 100_000 + text, words)


def test_frontend_json_with_uids_and_an_epilogue(convfuzz):
    def tensor(dim, stride, data_type="BFLOAT16"):
        return {"dim": dim, "stride": stride, "data_type": data_type}

    node = {
        "tag": "CONV_DGRAD",
        "inputs": {"DY": 3, "W": 2},
        "outputs": {"DX": 1},
        "math_mode": "CONVOLUTION",
        "pre_padding": [1, 0],
        "post_padding": [0, 0],
        "stride": [1, 1],
        "dilation": [1, 1],
    }
    graph = {
        "tensors": {
            "1": tensor([2, 8, 5, 5], [200, 1, 40, 8], "FLOAT"),
            "2": tensor([6, 4, 1, 1], [4, 1, 4, 4]),
            "3": tensor([2, 6, 6, 5], [180, 1, 30, 6], None),
        },
        "nodes": [node, {"tag": "POINTWISE", "mode": "RELU_BWD"}],
        "context": {"io_data_type": "BFLOAT16", "compute_data_type": "FLOAT"},
    }
    words = (
        "op=dgrad dtype=bf16 n=2 c=8 k=6 groups=2 in=5x5 filter=1 pad=1:0x0 layout=nhwc mode=conv"
    )
    assert "only fwd has an epilogue" in assert_gives(convfuzz, json.dumps(graph, indent=2), words)


def test_log_gives_a_graph_that_never_ran(convfuzz):
    words = "op=fwd dtype=f16 n=2 c=8 k=16 in=10x12 filter=3 pad=0:1x2:0 layout=nhwc"
    records = sample("cudnn-planned.log").split("\n\n\n")
    for dropped in "FinalizeGraphVisualize", "OPERATIONGRAPH_DESCRIPTOR":
        text = "\n\n\n".join(record for record in records if dropped not in record)
        assert_gives(convfuzz, text, words + " activation=relu midtype=f16")


def test_log_keeps_scales_compute_type_and_alignment(convfuzz):
    text = sample("cudnn-legacy.log").split("W! CuDNN")[0].replace("val=1.000000", "val=0.3")
    text = text.replace("CUDNN_DATA_FLOAT (0)", "CUDNN_DATA_HALF (2)").replace("05200;", "05208;")
    words = re.sub(r"op=\S+", "op=fwd", EXPECTED["cudnn-legacy.log"])
    assert_gives(convfuzz, text, words + " compute=f16 alpha=0.3 data=real align=8")
