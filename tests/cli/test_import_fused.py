"""`import` keeps what is fused after a convolution, and `check` says what it could not keep."""

import json
import re
from pathlib import Path

import pytest

REPORTS = Path(__file__).resolve().parent.parent / "reports"
SHAPE = "op=fwd n=2 c=4 k=6 in=9x9 filter=3"
RELU = "residual=inplace zscale=0 bias=1 activation=relu"


def sample(name):
    return (REPORTS / name).read_text()


def assert_reads(convfuzz, text, words, dropped=()):
    """`dropped` has a part of each note of what the case lacks."""
    result = convfuzz("import", "-", input=text)
    assert result.stdout == convfuzz("list", words).stdout
    notes = re.findall("convfuzz: (?:dropped|left out) (.*)", result.stderr)
    assert len(notes) == len(dropped), notes
    assert all(part in note for part, note in zip(dropped, notes, strict=True)), notes


def frontend(*steps, stored="HALF", sums_stored=False):
    """A step is a mode, then perhaps an operand's name, then perhaps further attributes."""
    y = [2, 6, 7, 7]
    sizes = {"x": [2, 4, 9, 9], "w": [6, 4, 3, 3], "z": y, "b": [1, 6, 1, 1], "row": [1, 1, 7, 1]}
    tensors = {name: {"dim": dim} for name, dim in sizes.items()}
    tensors["s"] = {"dim": [1] * 4, "data_type": "FLOAT"}
    tensors["k"] = {"dim": sizes["b"], "data_type": "FLOAT"}
    tensors["0"] = {"dim": y, "is_virtual": not sums_stored}
    geometry = {"padding": [0, 0], "stride": [1, 1], "dilation": [1, 1]}
    nodes = [{"tag": "CONV_FPROP", "X": "x", "W": "w", "Y": "0", **geometry}]
    last = "0"
    for step in steps:
        mode, operand, more = (*step, {})[:3] if isinstance(step, tuple) else (step, None, {})
        tag, output = "REDUCTION" if mode == "AMAX" else "POINTWISE", str(len(nodes))
        inputs = {"IN_0": last} | ({"IN_1": operand} if operand else {})
        nodes += [{"tag": tag, "mode": mode, "inputs": inputs, "outputs": {"OUT_0": output}} | more]
        tensors[output] = {"dim": y, "is_virtual": True}
        last = last if mode == "AMAX" else output
    tensors[last] = {"dim": y, "data_type": stored}
    context = {"io_data_type": "HALF", "intermediate_data_type": "FLOAT"}
    return json.dumps({"context": context, "nodes": nodes, "tensors": tensors})


BIAS, Z, SCALE = ("ADD", "b"), ("ADD", "z"), ("MUL", "s")


@pytest.mark.parametrize(
    ("steps", "words", "dropped"),
    [
        ([("MUL", "k"), BIAS, "TANH_FWD"], "scale=channel bias=1 activation=tanh", []),
        ([SCALE, Z, "AMAX", SCALE], "scale=scalar residual=separate amax=1 outscale=1", []),
        ([("RELU_FWD", None, {"relu_upper_clip": "40C00000"})], "activation=relu6", []),
        (
            [("RELU_FWD", None, {"relu_lower_clip_slope": "3C23D70A"})],
            "activation=leaky slope=0.01 data=real",
            [],
        ),
        ([("ADD", None, {"inputs": {"IN_0": "b", "IN_1": "0"}})], "bias=1", []),
        ([BIAS, "GELU_FWD"], "bias=1", ["GELU_FWD"]),
        ([BIAS, ("RELU_FWD", None, {"relu_upper_clip": 4})], "bias=1", ["other limits"]),
        ([BIAS, ("ELU_FWD", None, {"elu_alpha": 2})], "bias=1", ["another alpha"]),
        ([BIAS, Z], "residual=separate bias=1", ["order"]),
        (["RELU_FWD", Z], "activation=relu", ["addition"]),
        ([("ADD", "row"), "SIGMOID_FWD"], "activation=sigmoid", ["addition"]),
        ([("ADD", "k")], "bias=1", ["type f32 of the fused bias"]),
        ([SCALE, "RELU_FWD", SCALE, "AMAX"], "scale=scalar activation=relu outscale=1", ["amax"]),
    ],
)
def test_a_chain_folds_into_keys(convfuzz, steps, words, dropped):
    assert_reads(convfuzz, frontend(*steps), f"{SHAPE} dtype=f16 {words}", dropped)


def test_a_graph_keeps_its_outputs_type_and_names_its_other_branches(convfuzz):
    words = f"{SHAPE} dtype=f16 activation=relu"
    assert_reads(convfuzz, frontend(stored="FLOAT"), f"{SHAPE} dtype=f16 outtype=f32")
    assert_reads(convfuzz, frontend("RELU_FWD", stored="FP8_E5M2"), words + " outtype=e5m2")
    stored = frontend("RELU_FWD", sums_stored=True)
    assert_reads(convfuzz, stored, words + " midtype=f16", ["intermediate result"])
    graph = json.loads(frontend("RELU_FWD"))
    graph["nodes"].insert(0, {"tag": "GENSTATS", "inputs": {"X": "0"}})
    assert_reads(convfuzz, json.dumps(graph), words, ["GENSTATS on another branch"])


LOGGED = "op=fwd n=2 c=16 k=32 in=10x12 filter=3 pad=1 layout=nhwc bias=1 activation=relu"


def test_only_addresses_show_in_a_log_whether_z_is_the_output(convfuzz):
    planned, executed = sample("cudnn-int8.log").split("\n\n\n")
    words = f"{LOGGED} dtype=i8 alpha=0.1 data=real"
    assert_reads(convfuzz, planned, f"{words} residual=inplace zscale=0")
    apart = executed.replace("e20000", "e60000", 1)
    assert_reads(convfuzz, planned + apart, f"{words} residual=separate zscale=0")
    planned = planned.replace('"alpha2":0.0', '"alpha2":0.000244140625')
    executed = executed.replace("alpha2: type=double; val=0;", "alpha2: val=0.000244141;")
    assert_reads(convfuzz, planned + executed, f"{words} residual=inplace zscale=0.000244140625")
    legacy = sample("cudnn-legacy-fused.log").replace("e40000", "e20000")
    words = f"{LOGGED} dtype=f16 alpha=2 residual=inplace zscale=0.5"
    assert_reads(convfuzz, legacy, words)
    identity = legacy.replace("ACTIVATION_RELU", "ACTIVATION_IDENTITY")
    assert_reads(convfuzz, identity, words.replace("=relu", "=none"))


def xla(config, target="BiasActivationForward", types=("f16", "f16"), more="f16[6]{0}"):
    return (
        f"({types[1]}[2,6,7,7], u8[0]) custom-call({types[0]}[2,4,9,9], {types[0]}[6,4,3,3]"
        f"{more and ', '}{more}), window={{size=3x3}}, dim_labels=bf01_oi01->bf01, "
        f'custom_call_target="__cudnn$conv{target}", backend_config={config}\n'
    )


def serialized(graph, more):
    return xla(f'{{"serialized_graph":"1:[f32]conv();{graph}"}}', "ForwardGraph", FP8, more)


FP8 = "f8e4m3fn", "f16"


@pytest.mark.parametrize(
    ("text", "words", "dropped"),
    [
        (xla('{"activation_mode":"kNone","side_input_scale":0}'), "dtype=f16 bias=1", []),
        (
            xla('{"activation_mode":"kLeakyRelu","leakyrelu_alpha":0.2}'),
            "dtype=f16 bias=1 activation=leaky slope=0.2 data=real",
            [],
        ),
        (
            xla(r'"{\"convResultScale\":0.5,\"activationMode\":\"2\"}"', types=("s8", "f32")),
            f"dtype=i8 outtype=f32 alpha=0.5 {RELU}",
            [],
        ),
        (xla("{}", "Forward", ("s8", "s32"), ""), "dtype=i8 outtype=i32", []),
        (xla("{}", "Forward", more="").replace("), window", ") ..., a, window"), "dtype=f16", []),
        (xla('{"activation_mode":"kGeluExact"}'), "dtype=f16 bias=1", ["kGeluExact"]),
        (xla("{...}"), "dtype=f16 bias=1", ["abridged"]),
        (
            serialized("2:[f32]scale(1);3:[f32]scale(2);4:[f16]add(3);", "%a, %b, f16[2,6,7,7]"),
            "dtype=e4m3 outtype=f16 scale=scalar residual=separate",
            ["second scale"],
        ),
        (
            serialized("2:[f16]invscale(1);", "f32[] %a"),
            "dtype=e4m3 outtype=f16 outscale=1",
            ["division"],
        ),
    ],
)
def test_xla(convfuzz, text, words, dropped):
    assert_reads(convfuzz, text, f"{SHAPE} {words}", dropped)


def test_descriptors_with_a_bias_are_fused(convfuzz):
    text = (
        "input: {count: 2 feature_map_count: 4 spatial: 9 9 layout: BatchDepthYX}\n"
        "bias: {count: 1 feature_map_count: 6 spatial: 1 1 layout: BatchDepthYX}\n"
        "filter: {output_feature_map_count: 6 input_feature_map_count: 4 shape: 3 3 }\n"
        "{zero_padding: 0 0 pad_alignment: default filter_strides: 1 1 dilation_rates: 1 1 }\n"
    )
    assert_reads(convfuzz, text, f"{SHAPE} bias=1", ["abridged"])
    assert_reads(convfuzz, text + "activation_mode = relu\n", f"{SHAPE} {RELU}")


def test_pytorchs_dump_of_a_fused_call(convfuzz):
    dump = sample("pytorch-algorithm.txt").split("Additional pointer")[0]
    dump += "zdesc: TensorDescriptor 0x7f00\ncudnnConvolutionBiasActivationForward: 1\n"
    assert_reads(convfuzz, dump, f"op=fwd n=2 c=256 k=256 in=64x64 filter=3 pad=1 {RELU}")


QUANTISED = "dtype=i8 layout=nhwc outscale=1"


@pytest.mark.parametrize(
    ("call", "words", "dropped"),
    [
        (
            "torch.cudnn_convolution_add_relu(x, w, z, 0.5, b, [1], [0], [1], 1).sum().backward()",
            "residual=separate zscale=0.5 bias=1 activation=relu",
            [],
        ),
        (
            "torch.cudnn_convolution_add_relu(x, w, z, load(), None, [1], [0], [1], 1)",
            "residual=separate bias=1 activation=relu",
            ["not a literal"],
        ),
        ("torch.ao.nn.quantized.Conv2d(4, 6, 3, bias=False)(q)", QUANTISED, []),
        (
            "torch.ao.nn.intrinsic.quantized.ConvReLU2d(4, 6, 3)(q)",
            f"{QUANTISED} bias=1 activation=relu",
            ["quantised bias"],
        ),
        ("torch.ao.nn.quantized.functional.conv2d(q, w, None, scale=0.5)", QUANTISED, []),
        (
            "p = torch.ops.quantized.conv2d_prepack(w, None, [2, 2], [0, 0], [1, 1], 1)\n"
            "torch.ops.quantized.conv2d_relu(q, p, 0.5, 0)",
            f"{QUANTISED} stride=2 activation=relu",
            [],
        ),
    ],
)
def test_script(convfuzz, call, words, dropped):
    start = (
        "import torch\nx, w = torch.randn(2, 4, 9, 9), torch.randn(6, 4, 3, 3)\n"
        "q = torch.quantize_per_tensor(x, 0.1, 0, torch.qint8)\n"
    )
    assert_reads(convfuzz, start + call, f"{SHAPE} {words}", dropped)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("cudnn-legacy-fused.log", "DATA_HALF", "DATA_INT8x32"),
        ("cudnn-fp8.log", "DATA_FP8_E4M3", "DATA_INT8x4"),
        ("frontend-fused.txt", '"uid":1', '"uid":1,"vector_count":4'),
        ("xla-fused.txt", "b01f_o01i->b01f", "bf01?_oi01?->bf01?"),
        ("stream-executor.txt", "BatchYXDepth", "BatchDepthYX4"),
    ],
)
def test_vectorised_layouts_are_refused_by_name(convfuzz, name, old, new):
    result = convfuzz("import", "-", input=sample(name).replace(old, new), status=2)
    assert "vectorised layout" in result.stderr


def verdict(convfuzz, *words):
    return json.loads(convfuzz("check", *words, "--target", "host", "--format", "json").stdout)


def test_the_verdict_says_when_less_was_tested_than_reported(convfuzz):
    (convfuzz.folder / "whole.txt").write_text(frontend(BIAS, "RELU_FWD"))
    (convfuzz.folder / "more.txt").write_text(frontend(BIAS, "GELU_FWD"))
    whole = verdict(convfuzz, "whole.txt")
    assert (whole["verdict"], whole["partial"], whole["untested"]) == ("pass", False, [])
    assert "bias=1 activation=relu" in whole["cases"][0]["case"] and "less" not in whole["summary"]
    both = verdict(convfuzz, "whole.txt", "more.txt")
    assert both["partial"] and both["untested"] == ["the fused GELU_FWD, which no case has"]
    table = convfuzz("check", "more.txt", "--target", "host").stdout
    assert re.search("Verdict, on less than was reported: .*Not tested:\n- .*GELU", table, re.S)


def test_capture_hands_fused_cases_and_what_they_lack_to_check(convfuzz):
    logs = " ".join(f'"{REPORTS}/cudnn-{name}.log"' for name in ("int8", "fp8"))
    convfuzz("capture", "-o", "m.txt", "--", "sh", "-c", f'cat {logs} > "$CUDNN_LOGDEST_DBG"')
    found = verdict(convfuzz, "m.txt", "n=1", "in=3x3")
    assert found["verdict"] == "pass" and found["partial"]
    assert "second scale" in found["untested"][0]
    assert any(RELU in case["case"] for case in found["cases"])
