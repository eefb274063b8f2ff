"""Writes tests/golden/gradients.json: PyTorch's loss and gradients for the image networks."""

import json
from typing import Any

import torch
from torch import Tensor, nn

from measure import ROOT
from torch_grids import network


def noise(count: int) -> Tensor:
    """Numbers between -1 and 1 that the Rust test can make too."""
    index = torch.arange(count)
    return ((index * index * 40_503 + index * 2_654_435_761) % 65_521).float() / 32_760.5 - 1


def in_our_order(weights: Tensor) -> Tensor:
    """A view with the channels innermost, as calibo has them."""
    if weights.shape[1] == 512:
        weights = weights.view(-1, 32, 4, 4)
    return weights.permute(0, 2, 3, 1) if weights.dim() == 4 else weights


def gradients(kind: str) -> dict[str, Any]:
    model = network(kind, vocabulary=0, dropout=0.0, hidden=19).double()
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    pairs = [(layer.weight, layer.bias) for layer in layers if layer.bias is not None]
    for weights, biases in pairs:
        view, inputs = in_our_order(weights.data), weights[0].numel()
        rows = noise(len(biases) * (inputs + 1)).view(len(biases), -1) * 2 / inputs**0.5
        view.copy_(rows[:, :-1].reshape(view.shape))
        biases.data.copy_(rows[:, -1])
    pixels = (127 * noise(7 * 28 * 28) + 127).floor().double().view(7, 1, 28, 28)
    classes = torch.tensor([3, 1, 4, 1, 5, 9, 2])
    loss = nn.functional.cross_entropy(model((pixels / 255 - 0.4) / 0.3), classes)
    sums = []
    for pair in pairs:
        of_weights, of_biases = torch.autograd.grad(loss, pair, retain_graph=True)
        rows = torch.cat([in_our_order(of_weights).flatten(1), of_biases[:, None]], dim=1)
        sums.append((rows @ noise(rows.shape[1] + 1)[1:].double()).round(decimals=7).tolist())
    return {"loss": loss.item(), "sums": sums}


if __name__ == "__main__":
    golden = {kind: gradients(kind) for kind in ["ffnn", "cnn"]}
    (ROOT / "tests/golden/gradients.json").write_text(json.dumps(golden) + "\n")
