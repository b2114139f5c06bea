"""`capture` on JAX, whose source `import` does not read."""

import importlib.util
import json
import os
import re
import sys

import pytest

STEP = """
import jax, jax.numpy as jnp

def loss(x, first, second):
    numbers = ("NHWC", "HWIO", "NHWC")
    y = jax.lax.conv_general_dilated(x, first, (1, 1), "SAME", dimension_numbers=numbers)
    y = jnp.tanh(y)
    z = jax.lax.conv_general_dilated(y, second, (2, 2), "VALID", dimension_numbers=numbers)
    return jnp.square(z).sum()

assert jax.default_backend() == "gpu"
shapes = (4, 21, 19, 16), (3, 3, 16, 32), (5, 5, 32, 64)
step = jax.jit(jax.value_and_grad(loss, (0, 1, 2)))
jax.block_until_ready(step(*(jnp.ones(shape, jnp.float16) for shape in shapes)))
"""
LAYERS = [
    "dtype=f16 n=4 c=16 k=32 groups=1 in=21x19 filter=3x3 pad=1x1 stride=1x1",
    "dtype=f16 n=4 c=32 k=64 groups=1 in=21x19 filter=5x5 pad=0x0 stride=2x2",
]


def test_capture_sees_every_pass_of_a_jax_step(convfuzz, cudnn):
    if not importlib.util.find_spec("jax"):
        pytest.skip("needs JAX with CUDA")
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    convfuzz("capture", "-o", "step.txt", "--", sys.executable, "-c", STEP, env=environment)
    captured = convfuzz("list", "step.txt").stdout
    for layer in LAYERS:
        for op in "fwd", "dgrad", "wgrad":
            assert f"op={op} {layer} " in captured
    convfuzz("sweep", "step.txt", "--plans", "default", "--cudnn", cudnn[0])


MODEL = """
import jax, jax.numpy as jnp

def layer(x, w, bias):
    numbers = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=numbers) + bias

def model(x, first, first_bias, second, second_bias):
    y = jax.nn.relu(layer(x, first, first_bias))
    return jax.nn.relu(layer(y, second, second_bias) + y)

assert jax.default_backend() == "gpu"
shapes = (4, 14, 14, 16), (3, 3, 16, 32), (32,), (3, 3, 32, 32), (32,)
jax.block_until_ready(jax.jit(model)(*(jnp.ones(shape, jnp.float16) for shape in shapes)))
"""


def test_capture_keeps_the_bias_and_relu_that_xla_fuses(convfuzz, cudnn):
    if not importlib.util.find_spec("jax"):
        pytest.skip("needs JAX with CUDA")
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    convfuzz("capture", "-o", "model.txt", "--", sys.executable, "-c", MODEL, env=environment)
    captured = convfuzz("list", "model.txt").stdout
    assert re.search("c=16 .* residual=inplace zscale=0 bias=1 activation=relu", captured)
    assert re.search("c=32 .* bias=1 activation=relu", captured)
    options = "--plans", "default", "--cudnn", cudnn[0], "--format", "json"
    checked = json.loads(convfuzz("check", "model.txt", *options).stdout)
    assert checked["verdict"] == "pass" and checked["untested"] == []
