"""The neural grids' trainings in PyTorch, by the authors' recipe, on calibo's examples.

Arguments: KIND EXAMPLES SEEDS DROPOUT LEARNING_RATE BATCH_SIZE HIDDEN. Prints one JSON object.
"""

import json
import sys
import time
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import torch
from torch import Tensor, nn


@dataclass
class Examples:
    inputs: Tensor
    classes: Tensor
    training: int
    vocabulary: int = 0


def number(stream: BytesIO) -> int:
    """One of postcard's variable-length integers."""
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * number(stream)


def octets(stream: BytesIO) -> Tensor:
    return torch.frombuffer(bytearray(stream.read(number(stream))), dtype=torch.uint8)


def read_images(stream: BytesIO) -> Examples:
    """They are normalised as MNIST is."""
    pixels, classes = octets(stream).float().view(-1, 1, 28, 28), octets(stream).long()
    return Examples((pixels / 255 - 0.1307) / 0.3081, classes, number(stream))


def read_texts(stream: BytesIO) -> Examples:
    """Texts are padded with the number after the last word's."""
    texts = [[number(stream) for _ in range(number(stream))] for _ in range(number(stream))]
    vocabulary, longest = number(stream), max(map(len, texts))
    words = torch.tensor([text + [vocabulary] * (longest - len(text)) for text in texts])
    return Examples(words, octets(stream).long(), number(stream), vocabulary)


def network(kind: str, vocabulary: int, dropout: float, hidden: int) -> nn.Module:
    if kind == "news":
        bag = nn.EmbeddingBag(vocabulary + 1, hidden, sparse=True, padding_idx=vocabulary)
        output = nn.Linear(hidden, 4)
        nn.init.uniform_(bag.weight, -0.5, 0.5)
        nn.init.uniform_(output.weight, -0.5, 0.5)
        nn.init.zeros_(output.bias)
        return nn.Sequential(bag, nn.Dropout(dropout), output)
    layers: list[nn.Module] = []
    for channels in [(1, 16), (16, 32)] if kind == "cnn" else []:
        layers += [nn.Conv2d(*channels, 5), nn.MaxPool2d(2), nn.ReLU()]
    layers += [nn.Flatten(), nn.Linear(512 if kind == "cnn" else 784, hidden)]
    layers += [nn.Dropout(dropout)] if kind == "ffnn" else []
    return nn.Sequential(*layers, nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, 10))


def train(model: nn.Module, data: Examples, rate: float, batch_size: int) -> float:
    is_text = data.vocabulary > 0
    optimiser = (torch.optim.SGD if is_text else torch.optim.Adam)(model.parameters(), lr=rate)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, 1, 0.1 if is_text else 1.0)
    for _ in range(10):
        order = torch.arange(data.training) if is_text else torch.randperm(data.training)
        for batch in order.split(batch_size):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(data.inputs[batch]), data.classes[batch]).backward()
            optimiser.step()
        schedule.step()
        # The model stays in training mode, so dropout is on while validating.
        with torch.no_grad():
            chosen = [model(part).argmax(1) for part in data.inputs[data.training :].split(250)]
    return float((torch.cat(chosen) == data.classes[data.training :]).float().mean())


def main() -> None:
    kind, path, seeds, dropout, rate, batch_size, hidden = sys.argv[1:]
    data = (read_texts if kind == "news" else read_images)(BytesIO(Path(path).read_bytes()))
    torch.set_num_threads(1)
    # The first optimiser imports much, which is no part of training.
    torch.optim.SGD([torch.zeros(1, requires_grad=True)])
    start, accuracies = time.process_time(), []
    for seed in range(int(seeds)):
        torch.manual_seed(seed)
        model = network(kind, data.vocabulary, float(dropout), int(hidden))
        accuracies.append(train(model, data, float(rate), int(batch_size)))
    print(json.dumps({"accuracies": accuracies, "cpu_seconds": time.process_time() - start}))


if __name__ == "__main__":
    main()
