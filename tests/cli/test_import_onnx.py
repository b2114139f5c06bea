"""`import` on ONNX models."""

import os
import sys
from pathlib import Path

import pytest

onnx = pytest.importorskip("onnx")
helper, FLOAT = onnx.helper, onnx.TensorProto.FLOAT
node = helper.make_node


@pytest.fixture(autouse=True)
def python_with_onnx(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def weight(name, *dims, dtype=FLOAT):
    """Its data are in a file that does not exist."""
    tensor = onnx.TensorProto(name=name, dims=dims, data_type=dtype, data_location="EXTERNAL")
    tensor.external_data.add(key="location", value="absent.bin")
    return tensor


def integers(name, *values):
    return helper.make_tensor(name, onnx.TensorProto.INT64, [len(values)], values)


def save(convfuzz, nodes, sizes, weights, dtype=FLOAT, functions=(), name="m.onnx"):
    inputs = [helper.make_tensor_value_info("x", dtype, sizes)]
    graph = helper.make_graph(nodes, "graph", inputs, [], weights)
    opsets = [helper.make_opsetid(*set) for set in [("", 22), ("my", 1), ("com.microsoft", 1)]]
    model = helper.make_model(graph, opset_imports=opsets, functions=functions)
    (convfuzz.folder / name).write_bytes(model.SerializeToString())


def assert_layers(convfuzz, result, **layers):
    expected = [
        f"{case}  # {name}"
        for name, words in layers.items()
        for case in convfuzz("list", words).stdout.splitlines()
    ]
    assert result.stdout.splitlines() == expected


def test_padding_groups_and_transposition(convfuzz):
    def layer(op, name, w, **attributes):
        return node(op, ["x", w], [name + "_y"], name, **attributes)

    nodes = [
        layer("Conv", "plain", "w", pads=[1, 0, 2, 3], dilations=[2, 1]),
        layer("Conv", "upper", "w", auto_pad="SAME_UPPER", strides=[2, 2]),
        layer("Conv", "lower", "w", auto_pad="SAME_LOWER", strides=[2, 2]),
        layer("Conv", "grouped", "half", group=2, auto_pad="VALID"),
        layer("ConvTranspose", "up", "t", strides=[2, 2], pads=[1] * 4, output_padding=[1, 0]),
        layer("ConvTranspose", "same", "t", strides=[2, 2], auto_pad="SAME_UPPER", group=2),
        layer("ConvTranspose", "sized", "t", strides=[2, 2], output_shape=[22, 22]),
        layer("Conv", "wrong", "half"),
    ]
    bf16 = onnx.TensorProto.BFLOAT16
    shapes = {"w": (6, 4, 3, 3), "half": (6, 2, 3, 3), "t": (4, 5, 3, 3)}
    weights = [weight(name, *dims, dtype=bf16) for name, dims in shapes.items()]
    save(convfuzz, nodes, [2, 4, 10, 11], weights, bf16)
    result = convfuzz("import", "m.onnx")
    forward = "op=fwd dtype=bf16 n=2 c=4 k=6 in=10x11 filter=3 "
    backward = "op=dgrad dtype=bf16 n=2 k=4 filter=3 stride=2 "
    assert_layers(
        convfuzz,
        result,
        plain=forward + "pad=1:2x0:3 dilation=2x1",
        upper=forward + "pad=0:1x1 stride=2",
        lower=forward + "pad=1:0x1 stride=2",
        grouped=forward + "groups=2",
        up=backward + "c=5 in=20x21 pad=1",
        same=backward + "c=10 groups=2 in=20x22 pad=0:1",
        sized=backward + "c=5 in=22x22 pad=0x1:0",
    )
    assert "in= is the size of every layer" in convfuzz("import", "m.onnx", "in=30x30").stderr
    assert "left out layer wrong: its input and filter disagree" in result.stderr


def test_dynamic_sizes_are_asked_for_by_name(convfuzz):
    nodes = [
        node("Conv", ["x", "w"], ["y"], "first", strides=[2, 2]),
        node("Conv", ["y", "w"], ["z"], "second"),
    ]
    save(convfuzz, nodes, ["batch size", 4, "height", None], [weight("w", 4, 4, 3, 3)], name="net")
    asked = convfuzz("import", "net", "height=9", status=2).stderr
    assert asked.endswith("batch_size=SIZE x.3=SIZE\n")
    for words, n in ("batch_size=2 height=9 x.3=11", "2"), ("n=2,3 in=9x11", "2,3"):
        shape = f"op=fwd dtype=f16 n={n} c=4 k=4 filter=3 "
        result = convfuzz("import", "net", *words.split(), "dtype=f16")
        assert_layers(convfuzz, result, first=shape + "in=9x11 stride=2", second=shape + "in=4x5")


def test_functions_subgraphs_and_computed_padding(convfuzz):
    body = [node("Conv", ["a", "b"], ["c"], strides=[2])]
    block = helper.make_function("my", "Block", "ab", "c", body, [helper.make_opsetid("", 22)])

    def branch(name, pad):
        conv = node("Conv", ["padded", "w"], [name], name, pads=[pad, pad])
        return helper.make_graph([conv], name, [], [helper.make_empty_tensor_value_info(name)])

    nodes = [
        node("Block", ["x", "w"], ["y"], domain="my"),
        node("Shape", ["y"], ["sizes"]),
        node("Concat", ["none", "sizes"], ["both"], axis=0),
        node("Mod", ["both", "two"], ["pads"]),
        node("Pad", ["y", "pads"], ["padded"]),
        node("If", ["flag"], ["z"], then_branch=branch("yes", 1), else_branch=branch("no", 0)),
    ]
    flag = helper.make_tensor("flag", onnx.TensorProto.BOOL, [], [True])
    constants = [weight("w", 4, 4, 3), integers("none", 0, 0, 0), integers("two", 2), flag]
    save(convfuzz, nodes, [2, 4, 11], constants, functions=[block])
    cases = [line.split("  #")[0] for line in convfuzz("import", "m.onnx").stdout.splitlines()]
    lines = [f"op=fwd n=2 c=4 k=4 filter=3 {rest}\n" for rest in ("in=11 stride=2", "in=6 pad=0,1")]
    assert cases == convfuzz("list", "-", input="".join(lines)).stdout.splitlines()


def test_what_cannot_be_tested_is_named(convfuzz):
    nodes = [
        node("DequantizeLinear", ["q", "scale"], ["w"]),
        node("FusedConv", ["x", "w"], ["y"], "fused", domain="com.microsoft", activation="Relu"),
        node("ConvInteger", ["q", "q"], ["i"], "integer"),
        node("Compress", ["y", "mask"], ["some"], axis=2),
        node("Conv", ["some", "w"], ["z"], "late"),
    ]
    weights = [weight("q", 4, 4, 3, dtype=onnx.TensorProto.INT8), weight("scale")]
    save(convfuzz, nodes, [2, 4, 11], [*weights, weight("mask", 9, dtype=onnx.TensorProto.BOOL)])
    notes = convfuzz("import", "m.onnx").stderr
    assert "layer integer: ConvInteger is quantised" in notes
    assert "dropped the quantisation" in notes
    [line] = [line for line in notes.splitlines() if "layer late" in line]
    result = convfuzz("import", "m.onnx", line.split()[-1].replace("SIZE", "5"))
    shape = "op=fwd n=2 c=4 k=4 filter=3 "
    assert_layers(
        convfuzz,
        result,
        fused=shape + "in=11 residual=inplace zscale=0 bias=1 activation=relu",
        late=shape + "in=5",
    )


def test_a_resnet_that_caffe2_exported(convfuzz):
    path = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"
    cases = convfuzz("import", path).stdout.splitlines()
    assert len(cases) == 23  # the distinct ones of its 53 layers
    assert "0 of 23 layers lie in" in convfuzz("audit", path).stdout
    assert "c=3 k=64 groups=1 in=224x224 filter=7x7 pad=3x3 stride=2x2" in cases[0]


def test_weights_are_skipped_and_damage_is_refused(convfuzz):
    inline = helper.make_tensor("w", FLOAT, [64, 4, 3], bytes(64 * 4 * 3 * 4), raw=True)
    save(convfuzz, [node("Conv", ["x", "w"], ["y"], "a\nb\x1b")], [2, 4, 11], [inline])
    (convfuzz.folder / "json.py").write_text("raise SystemExit('a file beside the model ran')")
    assert convfuzz("import", "m.onnx").stdout.endswith(" layout=nchw  # a b\n")
    path = convfuzz.folder / "m.onnx"
    for content, reason in [
        (path.read_bytes()[:2000], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        path.write_bytes(content)
        assert reason in convfuzz("import", "m.onnx", status=2).stderr
    os.truncate(path, 0)
    os.truncate(path, 3 << 30)
    assert "2 GiB" in convfuzz("import", "m.onnx", status=2).stderr
    path.unlink()


def test_it_says_how_to_install_the_package(convfuzz, monkeypatch):
    save(convfuzz, [node("Relu", ["x"], ["y"])], [1], [])
    (convfuzz.folder / "onnx.py").write_text("raise ImportError('No module named onnx')")
    monkeypatch.setenv("PYTHONPATH", str(convfuzz.folder))
    assert "-m pip install" in convfuzz("import", "m.onnx", status=3).stderr
    monkeypatch.setenv("PATH", "/nonexistent")
    assert "needs python3" in convfuzz("import", "m.onnx", status=3).stderr
