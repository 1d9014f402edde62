"""Csapo 2020 (arXiv 2008.02098), plugged in through the public model protocol.

Ours differs from his in three ways: the features are 24 plain LSPs and log energy, not MGC-LSP;
the LSTM has tanh cells, not ReLU; and pixels share one scale, where he scales each frame to its
own range. Training stops after 20 minutes of two cores, counted in processor time.
"""

import time
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from mri_inv import LspWindow, Model, Stage, stack_features, stack_targets
from mri_inv.features.hardware import product_dtype


class Network(nn.Module):
    """From `(B, frames, 25)` to the picture at the last frame."""

    def __init__(self, peer, inputs, outputs):
        super().__init__()
        sizes = [inputs] + [peer.width] * peer.depth
        self.dense = nn.Sequential()
        for size in sizes[:-1]:
            self.dense.extend([nn.Linear(size, peer.width), nn.ReLU(), nn.Dropout(peer.dropout)])
        self.memory = nn.LSTM(peer.width, peer.width, 2, batch_first=True) if peer.past else None
        self.last = nn.Linear(peer.width, outputs)

    def forward(self, x):
        dtype = product_dtype(x.device.type)
        with torch.autocast(x.device.type, dtype, enabled=dtype != torch.float32):
            hidden = self.dense(x)
            hidden = self.memory(hidden)[0] if self.memory else hidden
            return self.last(hidden[:, -1]).float()

    @torch.no_grad()
    def predict(self, x):
        self.eval()
        return torch.cat([self(block) for block in x.split(512)])


@dataclass(frozen=True)
class Peer:
    depth: int
    width: int
    past: int
    """Frames before the present that two LSTM layers read. With 0 there are none."""
    ahead: int = 0
    """So many of those frames lie after the present instead."""
    rate: float = 1e-3
    weight_decay: float = 0.0
    dropout: float = 0.0
    epochs: int = 100
    patience: int = 5
    batch: int = 128
    minutes: float = 20

    @property
    def reach(self):
        return None if self.past else (0.0, 0.0)

    def fit(self, train, valid, job):
        x, y = stack_features(train), stack_targets(train)
        state = {"x_mean": x.mean(0), "x_deviation": x.std(0), "y_mean": y.mean(0)}
        state["y_deviation"] = np.array([(y - y.mean(0)).std()])
        (x, y), (valid_x, valid_y) = (self._data(part, state, job) for part in (train, valid))
        with job.seeded("start"):
            network = Network(self, x.shape[2], y.shape[1]).to(job.device)
        optimiser = torch.optim.AdamW(
            network.parameters(), self.rate, weight_decay=self.weight_decay, fused=True
        )
        deadline = time.process_time() + 2 * 60 * self.minutes

        def epoch(_):
            network.train()
            for rows in torch.randperm(len(x)).split(self.batch):
                optimiser.zero_grad()
                nn.functional.mse_loss(network(x[rows]), y[rows]).backward()
                optimiser.step()
            return {"valid": float((network.predict(valid_x) - valid_y).square().mean().sqrt())}

        def late(_):
            return time.process_time() > deadline

        weights = network.state_dict()
        job.run(Stage("training", self, weights, epoch, self.epochs, self.patience, late))
        job.choices["stopped by the clock"] = "yes" if late(None) else "no"
        return state | {name: tensor.numpy(force=True) for name, tensor in weights.items()}

    def predictor(self, state, device):
        network = Network(self, len(state["x_mean"]), len(state["y_mean"]))
        network.load_state_dict({name: torch.tensor(state[name]) for name in network.state_dict()})
        network.to(device)

        def predict(features, times):
            scaled = network.predict(torch.from_numpy(self._windows(features, state)).to(device))
            return scaled.numpy(force=True) * state["y_deviation"] + state["y_mean"]

        return predict

    def _windows(self, features, state):
        scaled = (features.values - state["x_mean"]) / state["x_deviation"]
        rows = np.arange(len(scaled))[:, None] + np.arange(-self.past, 1) + self.ahead
        return scaled.take(rows, 0, mode="clip")

    def _data(self, examples, state, job):
        x = np.concatenate([self._windows(each.features, state)[each.mask] for each in examples])
        y = (stack_targets(examples) - state["y_mean"]) / state["y_deviation"]
        return torch.from_numpy(x).to(job.device), torch.from_numpy(y).to(job.device)


FC_DNN = Model("csapo-dnn", LspWindow(windows=1), Peer(depth=5, width=1000, past=0))
LSTM = Model("csapo-lstm", LspWindow(windows=1), Peer(depth=3, width=575, past=9))


def _tuned(model, **settings):
    return Model(f"{model.name}-tuned", model.front_end, replace(model.estimator, **settings))


# The best that were found on the real speakers' tuning stretches.
TUNED_DNN = _tuned(FC_DNN, dropout=0.2, weight_decay=1.0)
TUNED_LSTM = _tuned(LSTM, ahead=3, weight_decay=1.0)
