"""Usage: pytorch_reference.py DUMP_REFERENCE host|CUDNN_FOLDER

Checks the reference against PyTorch's float64 convolution on the CPU.
"""

import io
import json
import random
import struct
import subprocess
import sys

import torch


def random_case(draw):
    """A case as a dict, with every key of the grammar in play."""
    rank = draw.randint(1, 3)
    dtype = draw.choice(["f16", "bf16", "f32", "f64"])
    groups = draw.choice([1, 1, 2, 3])
    # Few and many channels, and long sums, take different reference kernels.
    channels = draw.choice([[1, 2, 3], [5, 8, 17], [24, 40, 70]])
    case = {
        "op": draw.choice(["fwd", "dgrad", "wgrad"]),
        "dtype": dtype,
        "n": draw.choice([1, 2, 5]),
        "groups": groups,
        "c": groups * draw.choice(channels),
        "k": groups * draw.choice(channels),
        "filter": [draw.randint(1, 4) for _ in range(rank)],
        "stride": [draw.choice([1, 1, 2, 3, 4]) for _ in range(rank)],
        "dilation": [draw.choice([1, 1, 2, 3]) for _ in range(rank)],
        "pad": [(draw.randint(0, 3), draw.randint(0, 3)) for _ in range(rank)],
        "align": draw.choice([8, 16, 256]),
        "mode": draw.choice(["xcorr", "conv"]),
        "alpha": draw.choice([1, 1, -2, 0.5]),
        "beta": draw.choice([0, 0, 1, -0.5]),
        "data": draw.choice(["exact", "real"]),
        "dataseed": draw.randrange(1000),
    }
    case["in"] = [
        max(1, (taps - 1) * dilation + 1 - sum(pad)) + draw.randrange([200, 20, 7][rank - 1])
        for taps, dilation, pad in zip(case["filter"], case["dilation"], case["pad"], strict=True)
    ]
    for key in ["layout", "wlayout", "ylayout"]:
        case[key] = draw.choice(["nchw", "nhwc"])
    for key in ["xgap", "ygap"]:
        case[key] = [draw.choice([0, 0, 0, 0, 0, 1, 3]) for _ in range(rank + 2)]
    if dtype == "f16" and draw.random() < 0.3:
        case["compute"] = "f16"
    return case


ACTIVATIONS = {
    "none": lambda value, slope: value,
    "relu": lambda value, slope: value.relu(),
    "relu6": lambda value, slope: torch.nn.functional.relu6(value),
    "leaky": torch.nn.functional.leaky_relu,
    "elu": lambda value, slope: torch.nn.functional.elu(value),
    "sigmoid": lambda value, slope: value.sigmoid(),
    "tanh": lambda value, slope: value.tanh(),
}


def random_fused_case(draw):
    case = random_case(draw) | {"op": "fwd", "beta": 0}
    case.pop("compute", None)
    case["dtype"] = draw.choice(["f16", "bf16", "f32", "f64", "i8", "e4m3", "e5m2"])
    case["outtype"] = draw.choice([case["dtype"]] * 4 + ["f16", "f32", "i8", "e4m3", "i32"])
    case["scale"] = draw.choice(["none", "scalar", "channel"])
    case["residual"] = draw.choice(["none", "separate", "inplace"])
    case["activation"] = draw.choice(list(ACTIVATIONS))
    case |= {key: draw.randint(0, 1) for key in ["bias", "outscale", "amax"]}
    case["bias"] |= case["activation"] == "none"
    if case["residual"] != "none":
        case["zscale"] = draw.choice([1, 0, -0.5, 2])
    if case["activation"] == "leaky":
        case["slope"] = draw.choice([0.25, 2])
    return case


def words(case):
    def spell(value):
        if isinstance(value, tuple):
            return ":".join(map(str, value))
        return "x".join(map(spell, value)) if isinstance(value, list) else str(value)

    return " ".join(f"{key}={spell(value)}" for key, value in case.items())


def expected_result(case, x, w, y):
    spatial = list(range(2, x.dim()))
    x, w = x.clone().requires_grad_(), w.clone().requires_grad_()
    convolve = getattr(torch.nn.functional, f"conv{len(spatial)}d")
    forward = convolve(
        torch.nn.functional.pad(x, [side for pad in reversed(case["pad"]) for side in pad]),
        w.flip(spatial) if case["mode"] == "conv" else w,
        stride=case["stride"],
        dilation=case["dilation"],
        groups=case["groups"],
    )
    old = {"fwd": y, "dgrad": x, "wgrad": w}[case["op"]]
    result = forward if case["op"] == "fwd" else torch.autograd.grad(forward, old, y)[0]
    return (case["alpha"] * result + (case["beta"] * old if case["beta"] else 0)).detach()


def read_tensor(dump, shape):
    if not shape["span"]:
        return None
    flat = torch.frombuffer(bytearray(dump.read(8 * shape["span"])), dtype=torch.float64)
    return flat.as_strided(*zip(*shape["dims"], strict=True)).contiguous()


def check_plain(case, operands, reference):
    inputs = operands[:3]
    for role, tensor in zip(["dgrad", "wgrad", "fwd"], inputs, strict=True):
        if role == case["op"] and not case["beta"]:
            assert tensor.isnan().all(), words(case)
            tensor.zero_()
    expected = expected_result(case, *inputs)
    # The reference of a 16-bit case with real data is kept as f32.
    precision = 1e-7 if case["dtype"] in ("f16", "bf16") else 1e-13
    allowed = 0 if case["data"] == "exact" else precision * max(1, expected.abs().max())
    assert (reference - expected).abs().max() <= allowed, words(case)


def check_fused(case, operands, reference, amax):
    x, w, y, scale, z, bias, outscale, _ = operands
    value = expected_result(case, x, w, y) * (1 if scale is None else scale)
    if case.get("zscale"):
        value += case["zscale"] * (y if z is None else z)
    value = ACTIVATIONS[case["activation"]](
        value + (0 if bias is None else bias), case.get("slope")
    )
    expected = value * (1 if outscale is None else outscale)
    precision = 1e-13 if case["outtype"] in ("f32", "f64", "i32") else 1e-7
    if case["data"] == "exact" and case["activation"] not in ("elu", "sigmoid", "tanh"):
        precision = 0
    assert (reference - expected).abs().max() <= precision * max(1, expected.abs().max()), words(
        case
    )
    assert abs(amax - value.abs().max()) <= precision * max(1, amax), words(case)


def check_reference(tool, where, count):
    """That many plain cases, and as many fused ones."""
    draw = random.Random(1)
    cases = [make(draw) for make in (random_case, random_fused_case) for _ in range(count)]
    lines = "".join(words(case) + "\n" for case in cases).encode()
    dump = io.BytesIO(subprocess.check_output([tool, where], input=lines))
    for case in cases:
        shapes = json.loads(dump.readline())
        operands = [read_tensor(dump, shape) for shape in shapes]
        reference = read_tensor(dump, shapes[{"dgrad": 0, "wgrad": 1, "fwd": 2}[case["op"]]])
        (amax,) = struct.unpack("d", dump.read(8))
        if "activation" in case:
            check_fused(case, operands, reference, amax)
        else:
            check_plain(case, operands, reference)
    assert not dump.read()


if __name__ == "__main__":
    check_reference(*sys.argv[1:], count=300)
