"""Print the convolutions of an ONNX model as JSON, for src/import/onnx.c: MODEL WORDS

The binary holds this script and gives it to the user's python3, which may be as old as 3.9.
"""

from __future__ import annotations

import json
import math
import mmap
import re
import signal
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

SECONDS_MAX = 60
SMALL = 1024  # bytes or elements: a tensor that may describe a shape, and is no weight
EVERY_LAYER = "that in= is the size of every layer: the model's input has no such dynamic sizes"
QUANTISED = "the quantisation of the model: only its floating-point convolutions are tested"
DATA_FIELDS = {"raw_data", "float_data", "int32_data", "double_data", "string_data"}
# What exporters compute sizes with. The last three can make much out of little.
SHAPE_ARITHMETIC = """Add Cast Ceil Concat Div Equal Floor Gather Identity Max Min Mod Mul Neg Not
    ReduceProd Reshape Slice Sqrt Squeeze Sub Transpose Unsqueeze Where
    ConstantOfShape Expand Range""".split()  # noqa: SIM905


class Refusal(Exception):
    """A message for the user."""


def read_varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for i in range(10):
        value |= (data[at + i] & 0x7F) << 7 * i
        if data[at + i] < 0x80:
            return value, at + i + 1
    raise ValueError("a number has no end")


def write_varint(value: int) -> bytes:
    return (
        bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + write_varint(value >> 7)
    )


def without_weights(data: mmap.mmap, at: int, end: int, message: Any) -> bytes:
    """The message in those bytes, less its large tensors' data, which onnx.load would copy."""
    kept, start = [], at
    while at < end:
        field_start = at
        tag, key_end = read_varint(data, at)
        if tag & 7 in (1, 5):
            at = key_end + (8 if tag & 7 == 1 else 4)
            continue
        if tag & 7 not in (0, 2) or tag < 8:
            raise ValueError("a field is of no known kind")
        length, at = read_varint(data, key_end)
        if tag & 7 == 0:
            continue
        at += length
        field = message.fields_by_number.get(tag >> 3) if length > SMALL and at <= end else None
        if field and (field.message_type or field.name in DATA_FIELDS):
            kept.append(data[start:field_start])
            start = at
            if field.message_type:
                inner = without_weights(data, at - length, at, field.message_type)
                kept += [data[field_start:key_end], write_varint(len(inner)), inner]
    if at != end:
        raise ValueError("it is cut short")
    return b"".join([*kept, data[start:end]])


def load(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if data[:24] == b"version https://git-lfs.":
            raise Refusal("this is a Git LFS pointer, not the model; fetch it with `git lfs pull`")
        if len(data) >= 2**31:
            raise Refusal("it is past ONNX's limit of 2 GiB; save the weights as external data")
        descriptor = onnx.ModelProto.DESCRIPTOR
        model = onnx.ModelProto.FromString(without_weights(data, 0, len(data), descriptor))
    except (ValueError, IndexError, RecursionError, DecodeError) as error:
        raise Refusal(f"this is not an ONNX model, or it is damaged: {error}") from error
    if not model.graph.node or not model.opset_import:
        raise Refusal("this is not an ONNX model, or it is damaged: it has no graph or no opset")
    if model.functions:
        from onnx.inliner import inline_local_functions  # type: ignore[import-not-found, unused-ignore]

        model = inline_local_functions(model)
    return model


def subgraphs(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        if node.op_type != "Conv":
            yield from (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def printable(name: str | bytes) -> str:
    text = name.decode(errors="replace") if isinstance(name, bytes) else name
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def word_for(name: str) -> str:
    """A size's name as the key of a word."""
    word = re.sub(r"[^\w.-]+", "_", printable(name), flags=re.ASCII)
    return word if word[:1].isalpha() else "size_" + word


class Words:
    """The words after the file. Those that give one of the model's sizes are taken out."""

    def __init__(self, text: str) -> None:
        self.rest = re.sub(r"\s*([=,x])\s*(?=[\d=])", r"\1", text).split()
        self.taken: dict[str, list[int]] = {}

    def take(self, *keys: str, count: int = 1) -> list[int]:
        for key in map(str.lower, keys):
            for word in self.rest:
                given = re.fullmatch(
                    rf"{re.escape(key)}=(\d{{1,12}}(x\d{{1,12}})*),?", word.lower()
                )
                if given and given[1].count("x") == count - 1:
                    self.rest.remove(word)
                    self.taken[key] = [int(size) for size in given[1].split("x")]
            if len(self.taken.get(key, [])) == count:
                return self.taken[key]
        return []

    def overrides(self, *keys: str) -> bool:
        return any(word.lower().startswith(keys) for word in self.rest)


def size_inputs(graph: Any, words: Words) -> list[str]:
    """Sizes the inputs by name, or else by `n=` and `in=`. Returns the names of those left open."""
    constants = {tensor.name for tensor in graph.initializer}
    left = {}
    for value in (value for value in graph.input if value.name not in constants):
        dims = [(i, d) for i, d in enumerate(value.type.tensor_type.shape.dim) if d.dim_value < 1]
        spatial = [i for i, _ in dims if i > 0]
        for i, dim in dims:
            name = word_for(dim.dim_param if dim.dim_param.strip("?") else f"{value.name}.{i}")
            given = words.take(name, "n", "batch") if i == 0 else words.take(name)
            if i > 0 and not given:
                given = words.take("in", count=len(spatial))[spatial.index(i) :]
            if given:
                words.taken[name.lower()] = given[:1]
                dim.dim_value = given[0]
            else:
                left[name] = dim.dim_param = name
    return list(left)


def size_values(graph: Any, words: Words) -> bool:
    """Sizes what the words name within the graph. Returns whether there was any."""
    sized = False
    for value in (
        [*graph.input, *graph.value_info, *graph.output] if words.rest or words.taken else []
    ):
        for dim in value.type.tensor_type.shape.dim:
            for size in words.take(word_for(dim.dim_param)) if dim.dim_param else []:
                dim.dim_value, sized = size, True
    return sized


def size_of(dim: Any) -> int | str:
    return 0 if dim.HasField("dim_value") else str(dim.dim_param)


def tensors_of(graph: Any) -> dict[str, tuple[int, list[Any]]]:
    """The type and sizes of each tensor of known rank. An open size is its name."""
    tensors = {}
    for value in [*graph.input, *graph.output, *graph.value_info]:
        tensor = value.type.tensor_type
        if tensor.HasField("shape"):
            sizes = [d.dim_value or size_of(d) for d in tensor.shape.dim]
            tensors[value.name] = tensor.elem_type, sizes
    tensors.update((t.name, (t.data_type, t.dims[:])) for t in graph.initializer)
    return tensors


def is_known(sizes: list[Any]) -> bool:
    return all(isinstance(size, int) and size >= 0 for size in sizes)


def fold_constants(model: Any) -> bool:
    """Does the arithmetic on sizes that shape inference leaves. Returns whether there was any."""
    import numpy  # type: ignore[import-not-found, unused-ignore]
    from onnx.reference import ReferenceEvaluator  # type: ignore[import-not-found, unused-ignore]

    tensors = tensors_of(model.graph)
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    folded = False
    for node in (node for node in model.graph.node if len(node.output) == 1):
        inputs = [name for name in node.input if name]
        sizes = tensors.get(node.output[0], (0, [""]))[1]
        small = is_known(sizes) and math.prod(sizes) <= SMALL
        try:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                constants[node.output[0]] = node.attribute[0].t
                continue
            if node.op_type == "Shape" and is_known(shape := tensors[inputs[0]][1]):
                feeds = {inputs[0]: numpy.broadcast_to(0, shape)}
            elif node.op_type in ["Constant", *SHAPE_ARITHMETIC[: None if small else -3]] and all(
                not constants[name].external_data for name in inputs
            ):
                feeds = {name: onnx.numpy_helper.to_array(constants[name]) for name in inputs}
            else:
                continue
            [output] = ReferenceEvaluator(node, opsets=opsets).run(None, feeds)
            result = numpy.asarray(output)
        except Exception:  # an input is no constant, or is a weight; its result stays unknown
            continue
        if result.size <= SMALL:
            tensor = constants[node.output[0]] = onnx.numpy_helper.from_array(result)
            node.CopyFrom(onnx.helper.make_node("Constant", [], node.output[:], value=tensor))
            folded = True
    return folded


def pads_of(given: dict[str, Any], x: list[int], w: list[int], transposed: bool) -> list[int]:
    """All the leading pads, then all the trailing ones."""
    rank, mode = len(w) - 2, given.get("auto_pad", b"")
    if not mode.startswith(b"SAME") and "output_shape" not in given:
        return list(given.get("pads", [0] * 2 * rank))
    totals = []
    for i in range(rank):
        size, stride = x[i + 2], given["strides"][i]
        extent = (w[i + 2] - 1) * given["dilations"][i] + 1
        if transposed:
            out = given["output_shape"][i - rank] if "output_shape" in given else size * stride
            totals.append(stride * (size - 1) + given["output_padding"][i] + extent - out)
            given["output_padding"][i] -= min(totals[-1], 0)
        else:
            totals.append((-(-size // stride) - 1) * stride + extent - size)
    less = [max(total, 0) // 2 for total in totals]
    more = [max(total, 0) - half for total, half in zip(totals, less)]  # noqa: B905
    return less + more if mode == b"SAME_UPPER" else more + less


def describe_fusion(node: Any) -> dict[str, Any]:
    given = {attribute.name: attribute for attribute in node.attribute}
    slopes = given["activation_params"].floats if "activation_params" in given else []
    return {
        "z": node.doc_string == "FusedConv with Z",
        "activation": given["activation"].s.decode() if "activation" in given else "none",
        "slope": float(f"{slopes[0]:g}") if slopes and math.isfinite(slopes[0]) else 0,
    }


def describe(node: Any, dtype: int, x: list[Any], w: list[int]) -> dict[str, Any]:
    rank, transposed = len(w) - 2, node.op_type == "ConvTranspose"
    given = {"strides": [1] * rank, "dilations": [1] * rank, "output_padding": [0] * rank}
    given.update((a.name, a.ints[:] or a.i or a.s) for a in node.attribute)
    pads = pads_of(given, x, w, transposed)
    return {
        "type": onnx.TensorProto.DataType.Name(dtype).lower(),
        "transposed": transposed,
        "input": x,
        "weight": w,
        "pad_before": pads[:rank],
        "pad_after": pads[rank:],
        "stride": given["strides"],
        "dilation": given["dilations"],
        "output_padding": given["output_padding"],
        "groups": given.get("group", 1),
        "fused": describe_fusion(node) if node.doc_string.startswith("FusedConv") else None,
    }


class Layers:
    """The convolutions of a model whose shapes have been inferred."""

    def __init__(self, model: Any, any_batch: bool) -> None:
        self.any_batch = any_batch
        self.found: list[dict[str, Any]] = []
        self.unsized: list[tuple[str, list[Any]]] = []
        self.left_out: dict[str, list[str]] = {}
        self.quantised = False
        self.add_graph(model.graph, tensors_of(model.graph))

    def add_graph(self, graph: Any, tensors: Any) -> None:
        for node in graph.node:
            self.quantised |= node.op_type == "DequantizeLinear"
            if "Conv" in node.op_type and "Convert" not in node.op_type:
                self.add_node(node, tensors)
        for inner in subgraphs(graph):
            self.add_graph(inner, ChainMap(tensors_of(inner), tensors))

    def add_node(self, node: Any, tensors: Mapping[str, tuple[int, list[Any]]]) -> None:
        name = printable(node.name or node.output[0]).strip()
        if node.op_type not in ("Conv", "ConvTranspose") or node.domain not in ("", "ai.onnx"):
            quantised = node.op_type.startswith("QLinear") or "Integer" in node.op_type
            why = "is quantised, and never reaches cuDNN" if quantised else "is not understood"
            self.left_out.setdefault(f"{printable(node.op_type)} {why}", []).append(name)
            return
        (x_type, x), (w_type, w) = (tensors.get(name, (0, [""])) for name in node.input[:2])
        if not is_known(x[self.any_batch :] + w) or len(x) == 1:
            self.unsized.append((name, x + w))
        else:
            self.found.append({"name": name, **describe(node, x_type or w_type, x, w)})

    def notes(self) -> Iterator[str]:
        if self.unsized:
            names = [
                word_for(size) for size in self.unsized[0][1] if size and isinstance(size, str)
            ]
            advice = " ".join(f"{name}=SIZE" for name in names)
            why = "shape inference finds no sizes, as where they depend on the data"
            why += f"; give the first's as {advice}" if advice else ""
            self.left_out[why] = [name for name, _ in self.unsized]
        for why, names in self.left_out.items():
            others = f" and {len(names) - 1} more" if len(names) > 1 else ""
            yield f"layer {names[0][:80]}{others}: {why}"


def unfuse(graph: Any) -> None:
    """Shape inference does not know ONNX Runtime's FusedConv, which is a Conv and more."""
    for node in graph.node:
        if node.op_type == "FusedConv":
            node.op_type, node.domain = "Conv", ""
            node.doc_string = "FusedConv with Z" if any(node.input[3:]) else "FusedConv"
            del node.input[3:]


def read_model(path: str, text: str) -> dict[str, Any]:
    model, words = load(path), Words(text)
    unfuse(model.graph)
    open_sizes = size_inputs(model.graph, words)
    size_values(model.graph, words)
    while True:
        try:
            model = onnx.shape_inference.infer_shapes(model, data_prop=True)
        except onnx.shape_inference.InferenceError:  # it wanted a weight's values
            model = onnx.shape_inference.infer_shapes(model)
        layers = Layers(model, words.overrides("n=", "batch="))
        if layers.unsized and open_sizes:
            asked = " ".join(f"{name}=SIZE" for name in open_sizes)
            raise Refusal(f"the model has dynamic sizes; give each after the file: {asked}")
        if not layers.unsized or not (size_values(model.graph, words) | fold_constants(model)):
            break
    return {
        "words": " ".join(words.rest),
        "layers": layers.found,
        "left_out": list(layers.notes()),
        "assumed": [EVERY_LAYER] if words.overrides("in=") else [],
        "dropped": [QUANTISED] if layers.quantised else [],
    }


signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.alarm(SECONDS_MAX)
try:
    import onnx  # type: ignore[import-not-found, unused-ignore]
    from google.protobuf.message import DecodeError  # type: ignore[import-not-found, import-untyped, unused-ignore]

    answer = read_model(*sys.argv[1:])
except ImportError as missing:
    answer = {
        "error": f"reading a model needs Python's onnx package, 1.17 or later ({missing}); "
        f"install it with `{sys.executable} -m pip install -U onnx`",
        "unable": True,
    }
except Refusal as refusal:
    answer = {"error": str(refusal)}
except Exception as failure:
    answer = {"error": f"the model is damaged: {type(failure).__name__}: {printable(str(failure))}"}
print(json.dumps(answer))
