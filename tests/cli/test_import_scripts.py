"""`import` on PyTorch as people write it."""

import textwrap

import pytest


def cases(convfuzz, *lines):
    """The canonical cases of short lines, which are forward unless they say otherwise."""
    text = "".join(f"{line}\n" if "op=" in line else f"op=fwd {line}\n" for line in lines)
    return sorted(convfuzz("list", "-", input=text).stdout.splitlines())


def imported(convfuzz, script, *words, status=0):
    return convfuzz("import", "-", *words, input=textwrap.dedent(script), status=status)


ALL = "op=fwd,dgrad,wgrad"

SCRIPTS = {
    "constants": (
        """
        import torch
        import torch.nn as nn
        N, C = 2, 8 * 2
        size = (2**5, 66 // 2)
        k: int = 3
        K = out = 1 << 3
        x = torch.randn(N, C, *size, device="cuda").half()
        conv = nn.Conv2d(C, out, k, padding=k // 2, groups=K).cuda().half()
        y = conv(x)
        """,
        "dtype=f16 n=2 c=16 k=8 groups=8 in=32x33 filter=3 pad=1",
    ),
    "positional": (
        """
        import torch
        m = torch.nn.Conv3d(4, 6, (1, 3, 3), (1, 2, 2), (0, 1, 1), (1, 1, 2), 2).double()
        m(torch.ones([3, 4, 5, 6, 7], dtype=torch.float64)).sum().backward()
        """,
        f"{ALL} dtype=f64 n=3 c=4 k=6 groups=2 in=5x6x7 filter=1x3x3 pad=0x1x1 stride=1x2x2 "
        "dilation=1x1x2",
    ),
    "functional": (
        """
        import torch
        import torch.nn.functional as F
        options = dict(device='cuda', dtype=torch.bfloat16)
        x = torch.empty(size=(2, 12, 9, 9), **options).normal_()
        w = torch.rand(6, 4, 3, 3, **options)
        x = x.to(memory_format=torch.channels_last)
        y = F.conv2d(x, w, None, 2,
                     (1, 0),  # no padding across
                     groups=3)
        reference = F.conv2d(x.cpu().double(), w.cpu().double(), None, 2, (1, 0), groups=3)
        """,
        "dtype=bf16 n=2 c=12 k=6 groups=3 in=9x9 filter=3 pad=1x0 stride=2 layout=nhwc",
    ),
    "transposed": (
        """
        import torch
        up = torch.nn.ConvTranspose2d(8, 4, 3, 2, 1, 1, 2).cuda()
        up(torch.randn(5, 8, 10, 7).cuda())
        """,
        "op=dgrad n=5 c=4 k=8 groups=2 in=20x14 filter=3 pad=1 stride=2",
    ),
    "transposed function": (
        """
        import torch
        from torch.nn.functional import conv_transpose1d as deconvolve
        torch.nn.functional.conv_transpose1d(
            torch.zeros(1, 6, 50), torch.zeros(6, 2, 4), stride=3, dilation=2, output_padding=2)
        """,
        "op=dgrad n=1 c=2 k=6 in=156 filter=4 stride=3 dilation=2",
    ),
    "same and valid": (
        """
        import torch
        x = torch.randn(1, 3, 16, 16)
        torch.nn.Conv2d(3, 5, (3, 4), padding='same', dilation=(2, 1))(x)
        torch.nn.Conv2d(3, 7, 3, padding="valid")(x)
        """,
        "n=1 c=3 k=5 in=16x16 filter=3x4 pad=2x1:2 dilation=2x1",
        "n=1 c=3 k=7 in=16x16 filter=3",
    ),
    "reflected": (
        """
        import torch
        torch.nn.Conv1d(2, 2, 5, padding=2, padding_mode='reflect')(torch.randn(2, 40))
        """,
        "n=1 c=2 k=2 in=44 filter=5",
    ),
    "autocast": (
        """
        import torch
        conv = torch.nn.Conv2d(3, 8, 3).to('cuda', memory_format=torch.channels_last)
        x = torch.randn(2, 3, 8, 8, device='cuda')
        with torch.no_grad(), torch.autocast('cuda', dtype=torch.bfloat16):
            conv(x)
        with torch.cuda.amp.autocast():
            conv(x[:1])
        """,
        "dtype=bf16 n=2 c=3 k=8 in=8x8 filter=3 layout=nhwc",
        "dtype=f16 n=1 c=3 k=8 in=8x8 filter=3 layout=nhwc",
    ),
    "model": (
        """
        import torch
        import torch.nn as nn
        import torch.nn.functional as F

        class Net(nn.Module):
            def __init__(self, width=8):
                super().__init__()
                self.stem = nn.Sequential(nn.Conv2d(3, width, 7, 2, 3), nn.BatchNorm2d(width),
                                          nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
                self.head = nn.Conv2d(2 * width, 5, kernel_size=1)

            def forward(self, x):
                x = F.relu(self.stem(x))
                return self.head(torch.cat([x, x], dim=1))

        def main():
            device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
            net = torch.compile(Net(width=16).to(device).eval())
            net(torch.randn(4, 3, 64, 48).to(device))

        if __name__ == "__main__":
            main()
        """,
        "n=4 c=3 k=16 in=64x48 filter=7 pad=3 stride=2",
        "n=4 c=32 k=5 in=16x12 filter=1",
    ),
    "loops": (
        """
        import torch
        def run(batch, dtype=torch.half):
            conv = torch.nn.Conv2d(4, 4, 3).cuda().to(dtype)
            return conv(torch.randn(batch, 4, 8, 8, dtype=dtype).cuda())
        for batch in [24, 25]:
            for _ in range(1000):
                run(batch)
        """,
        "dtype=f16 n=24,25 c=4 k=4 in=8x8 filter=3",
    ),
    "permuted": (
        """
        import numpy as np, torch
        image = torch.from_numpy(np.random.rand(20, 30, 3).astype(np.float32))
        x = image.unsqueeze(0).permute(0, 3, 1, 2)
        torch.nn.Conv2d(x.shape[1], 4, 3)(x)
        """,
        "n=1 c=3 k=4 in=20x30 filter=3 layout=nhwc",
    ),
    "copied": (
        """
        import copy, torch
        conv = torch.nn.Conv2d(2, 2, 1).cuda()
        low = copy.deepcopy(conv).bfloat16()
        x = torch.randn(1, 2, 4, 4).cuda()
        conv(x) - low(x.to(torch.bfloat16))
        """,
        "dtype=f32,bf16 n=1 c=2 k=2 in=4x4 filter=1",
    ),
    "aten": (
        """
        import torch
        x, w = torch.randn(1, 4, 5, 5), torch.randn(4, 8, 3, 3)
        torch.ops.aten.convolution.default(x, w, None, [2, 2], [0, 0], [1, 1], True, [0, 0], 1)
        """,
        "op=dgrad n=1 c=8 k=4 in=11x11 filter=3 stride=2",
    ),
    "commented alternatives": (
        """
        import torch
        # x = torch.randn(1, 3, 99, 99)
        x = torch.randn(1, 3, 9, 9)  # x = torch.randn(1, 3, 77, 77)
        '''
        x = torch.randn(1, 3, 55, 55)
        '''
        # conv = torch.nn.Conv2d(3, 9, 5)
        conv = torch.nn.Conv2d(3, 4, 3)
        conv(x)
        """,
        "n=1 c=3 k=4 in=9x9 filter=3",
    ),
    "session with a traceback": (
        """
        It doesn't work for me (see below :( with size = 7 or so.
        >>> import torch
        >>> conv = torch.nn.Conv2d(4, 4,
        ...                        3)
        >>> x = torch.randn(2, 4, 9, 9)
        >>> x = conv(x)
        Traceback (most recent call last):
          File "repro.py", line 4, in <module>
            x = conv(x)
          File "torch/nn/modules/conv.py", line 456, in _conv_forward
            return F.conv2d(input, weight, bias, self.stride,
        RuntimeError: GET was unable to find an engine to execute this computation :)
        """,
        "n=2 c=4 k=4 in=9x9 filter=3",
    ),
    "cut off before the call": (
        """
        import torch
        x = torch.randn(2, 4, 9, 9, dtype=torch.half)
        conv = torch.nn.Conv2d(4, 6, 3).half()
        y = co""",
        f"{ALL} dtype=f16 n=2 c=4 k=6 in=9x9 filter=3",
    ),
    "globals": (
        """
        import torch
        n = 2
        def grow():
            global n
            n = max(n, 5)
            return n
        grow()
        torch.nn.Conv2d(3, 8, 3)(torch.randn(n, 3, 9, 9))
        """,
        "n=5 c=3 k=8 in=9x9 filter=3",
    ),
    "prose that looks like code": (
        """
        import torch
        n = 2
        It also fails when
        n = 4 or more, I think.
        torch.nn.Conv2d(3, 8, 3)(torch.randn(n, 3, 9, 9))
        """,
        "n=2 c=3 k=8 in=9x9 filter=3",
    ),
    "sentence": (
        "My `nn.Conv2d(3, 8, 3, padding=1)` fails on `torch.randn(2, 3, 9, 9)`.",
        f"{ALL} n=2 c=3 k=8 in=9x9 filter=3 pad=1",
    ),
    "comments": (
        """
        import torch
        x = torch.randn(2, 3, 9, 9)  # the input
        conv = torch.nn.Conv2d(3, 8, 3)  # and now in half
        conv.half()(x.half())
        """,
        "dtype=f16 n=2 c=3 k=8 in=9x9 filter=3",
    ),
    "past 2^31 elements": (
        """
        import torch
        side = 32_800
        conv = torch.nn.Conv2d(2, 2, 3, padding=1, groups=2, device='cuda', dtype=torch.float16)
        conv(torch.randn(1, 2, side, side, device='cuda', dtype=torch.float16))
        """,
        "dtype=f16 n=1 c=2 k=2 groups=2 in=32800x32800 filter=3 pad=1",
    ),
}

DAMAGE = {
    "quoted": lambda text: textwrap.indent(text, "> "),
    "commented": lambda text: textwrap.indent(text, "# "),
    "logged": lambda text: textwrap.indent(text, "2025-01-02T03:04:05.678Z [rank3]: "),
    "unindented": lambda text: "\n".join(line.strip() for line in text.splitlines()),
    "one line": lambda text: " ".join(text.split()),
    "twice": lambda text: f"{text}\nAnd again, if it helps:\n```python\n{text}\n```\n",
}

# Without line breaks or indentation these no longer say the same thing, even to a person.
AMBIGUOUS = {
    ("one line", "commented alternatives"),
    ("one line", "session with a traceback"),
    ("one line", "functional"),
    ("one line", "prose that looks like code"),
    ("one line", "loops"),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_script_gives_its_convolutions(convfuzz, name):
    script, *lines = SCRIPTS[name]
    expected = cases(convfuzz, *lines)
    assert sorted(imported(convfuzz, script).stdout.splitlines()) == expected
    for kind, damage in DAMAGE.items():
        if (kind, name) not in AMBIGUOUS:
            result = convfuzz("import", "-", input=damage(textwrap.dedent(script)), status=None)
            assert sorted(result.stdout.splitlines()) == expected, (kind, result.stderr)


LAYER = "import torch\nconv = torch.nn.Conv2d(3, 8, 3)\n"


@pytest.mark.parametrize(
    ("script", "named", "words"),
    [
        (
            LAYER + "conv(torch.randn(args.batch, 3, 9, 9))",
            "n= (not a literal: `args.batch`",
            "n=2",
        ),
        (
            LAYER + "conv(torch.randn(2, 3, H, W))",
            "in= (not a literal: `torch.randn(2, 3, H, W)`",
            "in=9x9",
        ),
        (LAYER + "x = torch.load('x.pt')\nconv(x)", "n= in= (not a literal: `x`", "n=2 in=9x9"),
        ("Net(\n (a): Conv2d(3, 8, kernel_size=(3, 3))\n)", "no input", "n=2 in=9x9 op=fwd"),
        ("nn.Conv2d(c, 8, size)(torch.ones(2, c, 9, 9))", "`c`, `size`", "c=3 filter=3"),
        (LAYER, "n= in= (the script gives the layer no input", "n=2 in=9x9 op=fwd"),
        (LAYER + "conv(crop(torch.randn(2, 3, 12, 12)))", "`crop(", "n=2 in=9x9"),
        (LAYER + "conv(torch.randn(2, 3, 9, 9).to(dtype))", "dtype= (", "dtype=f32"),
        (
            LAYER + "n = 4\nif small:\n    n = 2\nconv(torch.randn(n, 3, 9, 9))",
            "n= (not a literal: `a value that depends on a condition`",
            "n=2",
        ),
        (
            LAYER + "shape = [2, 3, 5, 5]\nshape.reverse()\nconv(torch.randn(shape))",
            "n= in=",
            "n=2 in=9x9",
        ),
        (
            "x = torch.randn(2, 3, 9, 9)\nnn.Conv2d(3, 8, 3, **options)(x)",
            "groups= pad= stride= dilation=",
            "dtype=f32 groups=1 pad=0 stride=1 dilation=1",
        ),
        (
            "x = torch.randn(2, 3, 9, 9)\nconv = nn.Conv2d(3, 8, 3, stride=1",
            "cut off",
            "op=fwd dtype=f32 groups=1 pad=0 stride=1 dilation=1",
        ),
    ],
)
def test_what_is_not_a_literal_is_named_and_words_supply_it(convfuzz, script, named, words):
    refusal = imported(convfuzz, script, status=2)
    assert named in refusal.stderr and "capture" in refusal.stderr
    assert refusal.stdout == "" and refusal.stderr.count("\n") == 1
    completed = imported(convfuzz, script, *words.split()).stdout.splitlines()
    assert completed == cases(convfuzz, "n=2 c=3 k=8 in=9x9 filter=3")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (LAYER + "conv(torch.randn(2, 4, 9, 9))", "c=4 and c=3"),
        (LAYER + "conv(torch.randn(2, 3, 2, 2))", "no output"),
        (LAYER + "conv(torch.randn(2, 3, 9, 9, 9))", "dimensions"),
        (LAYER + "conv.to(torch.cfloat)(torch.randn(2, 3, 9, 9, dtype=torch.cfloat))", "cfloat"),
        ("y = tf.nn.conv2d(x, w, strides=[1, 2, 2, 1], padding='SAME')", "no convolution found"),
        ("My nn.Conv2d() layer fails.", "no convolution found"),
    ],
)
def test_what_is_no_case_is_refused(convfuzz, script, reason):
    assert reason in imported(convfuzz, script, status=2).stderr


def test_script_is_never_run(convfuzz):
    script = "import os\nos.system('touch ran')\nopen('ran', 'w')\n" + LAYER
    imported(convfuzz, script + "conv(torch.randn(2, 3, 9, 9))")
    assert not (convfuzz.folder / "ran").exists()


@pytest.mark.parametrize(
    "tail",
    [
        "x = " + "(" * 20000 + ")" * 20000,
        "x = " + "-" * 20000 + "1",
        "a = " * 10000 + "1",
        "def f(x):\n    return f(f(x))\nf(1)",
        "".join(" " * i + f"for i{i} in range(16):\n" for i in range(12)) + " " * 12 + "y = i0",
        "while True:\n    pass",
    ],
    ids=["brackets", "signs", "chain", "recursion", "loops", "forever"],
)
def test_endless_script_ends(convfuzz, tail):
    result = imported(convfuzz, LAYER + "conv(torch.randn(2, 3, 9, 9))\n" + tail)
    assert result.stdout.splitlines() == cases(convfuzz, "n=2 c=3 k=8 in=9x9 filter=3")
