"""Trains the demo's classifier on the demo's own frames, and writes flanges.onnx beside this file.

    pip install numpy onnx torch
    python models/train.py target/release/lenswatch

A small CNN and a diagonal variational Bayesian last layer (VBLL) are trained together on the
ELBO, which is the first stage of D3M. The model takes RGB from 0 to 1.
"""

import argparse
import math
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

WIDTH, HEIGHT, CLASSES, EMBEDDING = 160, 120, 4, 24
# The middle part lies within these rows and columns.
ROWS, COLUMNS = slice(36, 84), slice(56, 104)
TRAINING_FRAMES, EPOCHS, BATCH = 8000, 8, 64
# The demo's own seed is 1, so it shows the model parts that it has never seen.
TRAINING_SEED, TEST_SEED = 1000, 2000


class Vbll(nn.Module):
    """A linear layer with a Gaussian over each weight, and Gaussian noise on each logit."""

    def __init__(self) -> None:
        super().__init__()
        self.mean = nn.Linear(EMBEDDING, CLASSES)
        self.weight_log_variance = nn.Parameter(torch.full((CLASSES, EMBEDDING), -5.0))
        self.noise_log_variance = nn.Parameter(torch.full((CLASSES,), -2.0))

    def forward(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        spread = (embedding * embedding) @ self.weight_log_variance.exp().T
        return self.mean(embedding), spread + self.noise_log_variance.exp()

    def penalty(self) -> Tensor:
        """The weights' KL divergence from a unit Gaussian, less the noise's log Wishart prior."""
        weights, noise = self.weight_log_variance, self.noise_log_variance
        divergence = (self.mean.weight.square() + weights.exp() - weights - 1).sum() / 2
        return divergence + (noise + 0.1 * (-noise).exp()).sum() / 2


def convolution(inputs: int, outputs: int, stride: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            convolution(3, 12, 2),
            convolution(12, 16, 2),
            convolution(16, EMBEDDING, 1),
            nn.MaxPool2d(12),
            nn.Flatten(),
        )
        self.head = Vbll()

    def judge(self, part: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Dividing by each channel's mean cancels the strength and colour of the light.
        embedding = self.features(part / (part.mean((2, 3), keepdim=True) + 1e-3) - 1)
        logits, variances = self.head(embedding)
        return logits, variances, embedding

    def forward(self, frame: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.judge(frame[:, :, ROWS, COLUMNS])


def render(lenswatch: str, condition: str, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """The middle part of each frame, and its class."""
    with tempfile.NamedTemporaryFile() as labels:
        command = [lenswatch, "demo", f"--render={condition}", f"--frames={count}", f"--seed={seed}"]
        pixels = subprocess.check_output([*command, f"--labels={labels.name}"])
        classes = np.loadtxt(labels.name, dtype=np.int64)
    parts = np.frombuffer(pixels, np.uint8).reshape(count, HEIGHT, WIDTH, 3)[:, ROWS, COLUMNS]
    return torch.tensor(parts).permute(0, 3, 1, 2) / 255, torch.tensor(classes)


def negative_elbo(model: Classifier, parts: Tensor, classes: Tensor) -> Tensor:
    """Per sample. Jensen's inequality bounds the expected log-likelihood, so nothing is drawn."""
    logits, variances, _ = model.judge(parts)
    likelihood = logits.gather(1, classes[:, None])[:, 0] - (logits + variances / 2).logsumexp(1)
    return model.head.penalty() / TRAINING_FRAMES - likelihood.mean()


def train(model: Classifier, parts: Tensor, classes: Tensor) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    steps = EPOCHS * math.ceil(len(parts) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.02, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(parts)).split(BATCH):
            optimizer.zero_grad()
            negative_elbo(model, parts[batch], classes[batch]).backward()
            optimizer.step()
            schedule.step()
    model.eval()


def export(model: Classifier, path: Path) -> None:
    example = (torch.zeros(1, 3, HEIGHT, WIDTH),)
    outputs = ["logits", "variances", "embedding"]
    torch.onnx.export(model, example, path, input_names=["frame"], output_names=outputs, opset_version=13, dynamo=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lenswatch", help="a lenswatch binary with the demo")
    lenswatch = parser.parse_args().lenswatch
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = Classifier()
    train(model, *render(lenswatch, "healthy", TRAINING_FRAMES, TRAINING_SEED))
    for condition in ("healthy", "sunlit", "dark", "smeared"):
        parts, classes = render(lenswatch, condition, 1000, TEST_SEED)
        with torch.no_grad():
            right = model.judge(parts)[0].argmax(1) == classes
        print(f"{condition}: {right.float().mean():.1%} right")
    export(model, Path(__file__).with_name("flanges.onnx"))


if __name__ == "__main__":
    main()
