"""One training step of a torchvision model on random data, to try `capture` with.

convfuzz capture -o resnet18.txt -- python3 examples/train_step.py [MODEL]
"""

import sys

import torch  # type: ignore[import-not-found, unused-ignore]
import torchvision  # type: ignore[import-not-found, import-untyped, unused-ignore]


def main(name: str = "resnet18") -> None:
    model = torchvision.models.get_model(name).to("cuda", memory_format=torch.channels_last)
    images = torch.randn(8, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)
    with torch.autocast("cuda", dtype=torch.bfloat16):
        loss = model(images).float().square().mean()
    loss.backward()
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
