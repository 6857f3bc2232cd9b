"""Fitting the small networks of `retrieval/network.py`: to rank lists of candidates, or to give one probability."""

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from sempkg_agent.retrieval.network import MAX_DEVIATIONS

SEED = 0
BATCH = 64
LEARNING_RATE = 5e-3
DROPOUT = 0.1


class Model(nn.Module):
    def __init__(self, names, rows, width):
        """`rows` are the training inputs, by which all inputs are standardised."""
        super().__init__()
        torch.manual_seed(SEED)
        self.names = names
        self.register_buffer("mean", rows.mean(dim=0))
        self.register_buffer("scale", rows.std(dim=0).clamp(min=0.1))
        self.linear = nn.Parameter(torch.zeros(len(names)))
        self.hidden = nn.Parameter(torch.randn(len(names), width) * 0.5 / len(names) ** 0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(width))
        self.output = nn.Parameter(torch.randn(width) * 0.01)
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, inputs):
        inputs = ((inputs - self.mean) / self.scale).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        hidden = functional.dropout((inputs @ self.hidden + self.hidden_bias).relu(), DROPOUT, self.training)
        return inputs @ self.linear + hidden @ self.output + self.bias

    def save(self, file):
        save_file(self.state_dict(), file, {"features": " ".join(self.names)})


def fit_ranker(names, lists, *, width, epochs, decay):
    """Fit to `lists` of (features, labels), so that right candidates come first and logits are probabilities."""
    inputs = nn.utils.rnn.pad_sequence([_matrix(features, names) for features, _ in lists], batch_first=True)
    labels = nn.utils.rnn.pad_sequence([torch.tensor(each) for _, each in lists], batch_first=True, padding_value=-1)
    model = Model(names, inputs[labels >= 0], width)

    def loss(rows):
        logits, is_real, worth = model(inputs[rows]), labels[rows] >= 0, labels[rows].clamp(min=0)
        each = functional.binary_cross_entropy_with_logits(logits[is_real], worth[is_real], reduction="sum")
        has_right = worth.amax(dim=1) > 0
        chances = logits.masked_fill(~is_real, -1e4).softmax(dim=1)
        listwise = -((chances * worth**2).sum(dim=1)[has_right] + 1e-4).log().sum()
        return (listwise + 0.1 * each) / len(rows)

    return _fitted(model, loss, len(lists), epochs, decay)


def fit_classifier(signals, outcomes, *, width, epochs, decay):
    """Fit the probability of each outcome, given its signals."""
    names = list(signals[0])
    inputs = torch.tensor([[each[name] for name in names] for each in signals])
    targets = torch.tensor(outcomes, dtype=torch.float32)
    model = Model(names, inputs, width)

    def loss(rows):
        return functional.binary_cross_entropy_with_logits(model(inputs[rows]), targets[rows])

    return _fitted(model, loss, len(signals), epochs, decay)


def _fitted(model, loss, count, epochs, decay):
    groups = [
        {"params": [model.linear, model.hidden, model.output], "weight_decay": decay},
        {"params": [model.hidden_bias, model.bias], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(count).split(BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def _matrix(features, names):
    return torch.from_numpy(np.stack([features[name] for name in names], axis=1))
