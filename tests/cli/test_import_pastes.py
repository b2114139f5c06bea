"""`import` on what people paste: what it reads, and what it says of the rest."""

import re
from pathlib import Path

import pytest

PASTES = Path(__file__).resolve().parent.parent / "reports/pastes"
ROWS = [line.split("\t") for line in (PASTES / "expected.tsv").read_text().splitlines()]


def keys(line):
    return dict(word.split("=") for word in line.split("#")[0].split())


def read(convfuzz, text, expected, *words):
    """Checks the cases against a space, and returns the notes."""
    result = convfuzz("import", "-", *words, input=text)
    cases = [line.split("  #")[0] for line in result.stdout.splitlines()]
    assert sorted(cases) == sorted(convfuzz("list", "-", input=expected).stdout.splitlines())
    return result.stderr


def refusal(convfuzz, text):
    return convfuzz("import", "-", input=text, status=2).stderr


@pytest.mark.parametrize(("name", "expected", "pattern"), ROWS)
def test_paste(convfuzz, name, expected, pattern):
    text = (PASTES / name).read_text()
    if expected == "refused":
        assert re.search(pattern, refusal(convfuzz, text), re.S)
        return
    wanted = keys(expected)
    result = convfuzz("import", "-", input=text)
    cases = [keys(line) for line in result.stdout.splitlines()]
    assert [case["op"] for case in cases] == wanted.pop("op").split(",")
    for key in wanted:
        assert {case[key] for case in cases} == {wanted[key]}
    assert re.search(pattern, result.stderr)
    assert "left out" not in result.stderr


X = "x = torch.randn(2, 4, 9, 9)\n"
W = "w = torch.randn(6, 4, 3, 3)\n"
SHAPE = "n=2 c=4 k=6 in=9x9 filter=3"
CONV = "F.conv2d(x, w)\n"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (X + W + "print('a' f'{{b}} {F.conv2d(x, w, stride=2).sum():.3f} {x!r}')", "stride=2"),
        (
            W + "x = torch.from_numpy(np.random.RandomState(0).rand(2, 4, 9, 9)).float()\n" + CONV,
            "",
        ),
        (
            "g = np.random.default_rng()\nx = torch.as_tensor(g.standard_normal((2, 9, 9, 4)))\n"
            "w = torch.tensor(g.normal(size=(6, 4, 3, 3)))\nF.conv2d(x.permute(0, 3, 1, 2), w)",
            "dtype=f64 layout=nhwc",
        ),
        (W + "x = torch.arange(648.0).reshape(2, 4, 9, -1 + 10)\n" + CONV, ""),
        (W + "x = torch.tensor([[[[-1.5] * 9] * 9] * 4] * 2)\n" + CONV, ""),
        (W + "x = torch.as_strided(p, (2, 4, 9, 9), (400, 1, 40, 4))\n" + CONV, "layout=nhwc"),
        (W + "x = torch.empty_strided((2, 4, 9, 9), (324, 81, 1, 9))\n" + CONV, ""),
        (
            X + W + "a = {'stride': 2}\nb = a.copy()\nb.update(stride=3)\nF.conv2d(x, w, **a)",
            "stride=2",
        ),
        (X + W + "a = {'stride': 2}\nF.conv2d(x, w, **{**a, 'padding': 1})", "stride=2 pad=1"),
        (
            X + W + "torch.cudnn_convolution_add_relu(x, w, z, 1, None, [2], [1], [1], 1)",
            "stride=2 pad=1 residual=separate bias=1 activation=relu",
        ),
        (W + "torch.nn.grad.conv2d_input((2, 4, 9, 9), w, g, stride=2)", "op=dgrad stride=2"),
        (
            "input shape: torch.Size([2, 4, 9, 9]) torch.float16\n"
            "self.weight.shape  # torch.Size([6, 4, 3, 3])\nF.conv2d(input, self.weight)",
            "dtype=f16",
        ),
        (W + "x = load().cuda()\nx.shape = (2, 4, 9, 9)\n" + CONV, ""),
        (
            "print(w.shape, x.size())\n# torch.Size([6, 4, 3, 3]) torch.Size([2, 4, 9, 9])\n"
            + CONV,
            "",
        ),
        (
            W + ">>> x.shape\ntorch.Size([2, 4, 9, 9])\n>>> x.dtype\ntorch.half\n" + CONV,
            "dtype=f16",
        ),
        (
            "class Graph(torch.nn.Module):\n"
            '    def forward(self, a: "f16[6, 4, 3, 3]", b: "f16[2, 4, 9, 9][324, 1, 36, 4]"):\n'
            '        c: "f16[2, 6, 7, 7]" = torch.ops.aten.convolution.default(\n'
            "            b, a, None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1)",
            "dtype=f16 layout=nhwc",
        ),
        ("Conv2d(4, 6, kernel_size=(3, 3))\ntorch.Size([2, 4, 9, 9])", "op=fwd,dgrad,wgrad"),
    ],
)
def test_script(convfuzz, script, words):
    op = "" if "op=" in words else "op=fwd"
    assert "left out" not in read(convfuzz, f"import torch\n{script}\n", f"{op} {SHAPE} {words}")


@pytest.mark.parametrize(
    "script",
    [
        W + "x = torch.tensor([[[[1.0, 2.0, 3.0], ..., [4.0, 5.0, 6.0]]]])\n" + CONV,
        "print(x.shape, w.shape, b.shape)  # torch.Size([2, 4, 9, 9]) torch.Size([6, 4, 3, 3])\n"
        + CONV,
        W + "x: torch.Size([2, 4, 9, 9])\nx: torch.Size([2, 4, 7, 7])\n" + CONV,
    ],
)
def test_sizes_in_doubt_are_asked_for(convfuzz, script):
    assert re.search("missing.* in=", refusal(convfuzz, script))


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("torch.conv_tbc(x, w, b)", "conv_tbc"),
        ("torchvision.ops.deform_conv2d(x, offsets, w)", "deform_conv2d"),
        ("y = MaskedConv(4, 6)(x)", "MaskedConv"),
        ("F.conv2d(x, w, scale=2)", "conv2d"),
        ("f = functools.partial(F.conv2d, stride=2)", "conv2d"),
        ("table = {1: F.conv2d(x, w, stride=2)}", "conv2d"),
    ],
)
def test_a_call_that_is_not_understood_is_named(convfuzz, call, name):
    start = f"import torch\n{X}{W}"
    note = f"line 4: the call of `{name}`"
    assert note in read(convfuzz, f"{start}{call}\n{CONV}x.convert(1)", f"op=fwd {SHAPE}")
    assert note in refusal(convfuzz, start + call)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("from flax import linen as nn\nnn.Conv(8, (3, 3))", "Flax source"),
        ("import paddle.nn.functional as F\nF.conv2d(x, w)", "Paddle source"),
        ("import mlx.nn as nn\nnn.Conv2d(3, 8, 3)", "MLX source"),
        ("model = Sequential([Conv2D(32, 3)])", "Keras source"),
        (
            "conv.py:456: UserWarning: slow\n  return F.conv2d(input, weight, bias, self.stride,",
            "no shapes",
        ),
        ("using Flux\nm = Conv((3, 3), 4 => 6) |> gpu", "Flux"),
        ("import torch, torchvision\ntorchvision.models.resnet18()(x)", "PyTorch source"),
        ("I am using CUDA 12 and get this from tensorflow at once", "has no shapes"),
        ("CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", "memory ran out"),
        ("CUDA out of memory. Tried to allocate 2 GiB", "memory ran out"),
        ("Could not load library libcudnn_cnn.so.9", "installation"),
        ("CUDNN_STATUS_BAD_PARAM on an NVIDIA L40S, cuDNN 9.8.0", "NVIDIA L40S, cuDNN 9.8.0"),
    ],
)
def test_a_refusal_says_what_the_text_is(convfuzz, text, said):
    message = refusal(convfuzz, text)
    assert said in message and "capture" in message and message.count("\n") == 1


def test_a_binary_file_is_named(convfuzz):
    (convfuzz.folder / "model.pt").write_bytes(b"PK\x03\x04" + bytes(99))
    assert "model.pt is a zip archive" in convfuzz("import", "model.pt", status=2).stderr


def hlo(result, window, rest=""):
    return (
        f"r = f32[2,6,{result}] convolution(f32[2,4,9,9] x, f32[6,4,3,3] w), "
        f"window={{size=3x3 {window}}}, dim_labels=bf01_oi01->bf01{rest}\n"
    )


def test_plain_hlo_crops_or_transposes(convfuzz):
    base = "n=2 filter=3 "
    read(convfuzz, hlo("5,8", "pad=-1_-1x0_1"), base + "op=fwd c=4 k=6 in=7x9 pad=0x0:1")
    transposed = base + "op=dgrad c=6 k=4 in=18x18 pad=0:1 stride=2"
    read(convfuzz, hlo("18,18", "pad=2_1x2_1 lhs_dilate=2x2"), transposed)
    spread = base + "op=fwd c=4 k=6 in=17x17 pad=3"
    assert "dilates" in read(convfuzz, hlo("21,21", "pad=3_3x3_3 lhs_dilate=2x2"), spread)


def test_an_operations_name_labels_its_case(convfuzz):
    text = hlo("7,7", "", ', metadata={op_name="jit(f)/my stem/conv[padding=1]" source_line=3}')
    assert convfuzz("import", "-", input=text).stdout.endswith("nchw  # jit(f)/my stem/conv\n")
    convfuzz("sweep", "-", "--target", "host", input=text)
    assert convfuzz.sql("SELECT DISTINCT label FROM results") == [("jit(f)/my stem/conv",)]


def test_stablehlo_with_a_dynamic_batch(convfuzz):
    text = (
        "%0 = mhlo.convolution(%a, %b) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], "
        "window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : "
        "(tensor<?x4x9x9xf32>, tensor<6x4x3x3xf32>) -> tensor<?x6x7x7xf32>"
    )
    assert "missing n=" in refusal(convfuzz, text)
    read(convfuzz, text, f"op=fwd {SHAPE}", "n=2")


def test_the_shapes_make_up_for_an_abridged_call(convfuzz):
    call = "(f16[6,3,3,4], u8[0]) custom-call(f16[2,9,9,4], f16[2,7,7,6]), window={size=3x3%s}"
    words = f"op=wgrad dtype=f16 {SHAPE} layout=nhwc"
    assert "abridged" in read(convfuzz, call % "", words)
    text = (
        call % " ..."
        + ', dim_labels=b01f_o01i->b01f, custom_call_target="__cudnn$convBackwardFilter"'
    )
    assert "missing pad= stride= dilation=" in refusal(convfuzz, text)


def test_a_call_with_only_its_shapes_asks_for_its_window(convfuzz):
    call = "(f32[2,6,7,7], u8[0]) custom-call(f32[2,4,9,9], f32[6,4,3,3]), ..."
    assert "missing pad= stride= dilation=" in refusal(convfuzz, call)


def test_inductor_asks_for_what_it_does_not_print(convfuzz):
    table = "AUTOTUNE convolution(2x4x9x9, 6x4x3x3, 6)\n  convolution 0.03 ms 100.0%\n"
    assert "missing pad= stride= dilation=" in refusal(convfuzz, table)
    wrapper = (
        "assert_size_stride(a, (s0, 4, 9, 9), (324, 81, 9, 1))\n"
        "assert_size_stride(b, (6, 4, 3, 3), (36, 9, 3, 1))\n"
        "buf0 = extern_kernels.convolution(a, b, stride=(1, 1), padding=(0, 0), dilation=(1, 1), "
        "transposed=False, output_padding=(0, 0), groups=1, bias=None)\n"
    )
    assert "missing n=" in refusal(convfuzz, wrapper)
    example = "a = rand_strided((2, 4, 9, 9), (324, 81, 9, 1), dtype=torch.float16)\n"
    read(convfuzz, wrapper + example, f"op=fwd dtype=f16 {SHAPE}")
