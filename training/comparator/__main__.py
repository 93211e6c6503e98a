"""python -m training.comparator: learn comparator.npz from rendered pairs. It needs PyTorch."""

import multiprocessing
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from benchmarks import photo_sets
from benchmarks.drawn_sets import codes, logos, pages
from bestfirst_common.geometry import comparator
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Array
from bestfirst_proto.patches import CELL
from training.comparator.pairs import make_pair
from training.network import schedule

PAIRS, PAIRS_A_JOB = 200_000, 2000
STEPS, BATCH = 9000, 128
IMAGES_A_SET = 2000
WIDTH = 48
DIFFERENT = 0.6
"""The patches differ if their cells' differences add up to this, and are alike if none differs."""


class Comparator(nn.Module):
    """`comparator.compare`, with gradients."""

    def __init__(self, pixel_channels: int, cell_channels: int) -> None:
        super().__init__()
        self.pixels_1 = nn.Conv2d(pixel_channels, 32, 4, 2, 1)
        self.pixels_2 = nn.Conv2d(32, WIDTH, 4, 2, 1)
        self.cells_1 = nn.Conv2d(WIDTH + cell_channels, WIDTH, 3, 1, 1)
        self.cells_2 = nn.Conv2d(WIDTH, WIDTH, 3, 1, 1)
        self.differences = nn.Conv2d(WIDTH, 1, 1)
        self.pooled, self.likeness = nn.Linear(2 * WIDTH, WIDTH), nn.Linear(WIDTH, 1)

    def forward(self, pixels: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        layer = self.pixels_2(self.pixels_1(pixels).relu()).relu()
        layer = self.cells_2(self.cells_1(torch.cat([layer, cells], 1)).relu()).relu()
        pooled = torch.cat([layer.mean((2, 3)), layer.amax((2, 3))], 1)
        return self.likeness(self.pooled(pooled).relu())[:, 0], self.differences(layer)


def main() -> None:
    save(train(rendered_pairs()))
    print(f"Wrote {comparator.WEIGHTS_FILE}")


def rendered_pairs() -> list[Array]:
    cv2.setNumThreads(1)
    _images()
    with multiprocessing.get_context("fork").Pool() as pool:
        jobs = pool.map(_some_pairs, range(PAIRS // PAIRS_A_JOB), chunksize=1)
    return [np.concatenate(column) for column in zip(*jobs, strict=True)]


def train(pairs: list[Array]) -> Comparator:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    network = Comparator(pairs[0].shape[3], pairs[1].shape[3]).to(memory_format=torch.channels_last)
    optimiser, losses = torch.optim.AdamW(network.parameters(), weight_decay=0.05), []
    for step, rate in enumerate(schedule(STEPS, 3e-3), 1):
        pixels, cells, differences = _batch(pairs, random)
        with torch.autocast("cpu"):
            likeness, found = network(pixels, cells)
        total = differences.sum((1, 2, 3))
        is_clear = (total == 0) | (total >= DIFFERENT)
        loss = log_loss(likeness.float(), (total == 0).float(), is_clear.float())
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        (loss + 3 * log_loss(found.float(), differences)).backward()
        optimiser.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"Step {step}: log loss {np.mean(losses[-500:]):.3f}", flush=True)
    return network


def save(network: Comparator) -> None:
    matrices = {}
    for name, layer in network.named_children():
        rows = layer.weight.movedim(1, -1).flatten(1).T
        matrices[name] = torch.vstack([rows, layer.bias]).detach().half().numpy()
    np.savez_compressed(comparator.WEIGHTS_FILE, **matrices)


def _batch(pairs: list[Array], random: np.random.Generator) -> list[Tensor]:
    """Cut to one of the shapes that patches have, and flipped."""
    rows, side = random.integers(len(pairs[0]), size=BATCH), pairs[1].shape[1]
    sizes = side - random.choice([0, 0, 1, 2], 2)
    starts = random.integers(side - sizes + 1)
    flips, is_swapped = [axis for axis in (1, 2) if random.random() < 0.5], random.random() < 0.5
    tensors = []
    for column, scale in zip(pairs, (CELL, 1, 1), strict=True):
        (top, left), (bottom, right) = starts * scale, (starts + sizes) * scale
        values = torch.from_numpy(column[rows, top:bottom, left:right]).flip(flips)
        values = values.transpose(1, 2) if is_swapped else values
        tensors.append(values.contiguous().float().permute(0, 3, 1, 2))
    return tensors


def _some_pairs(seed: int) -> list[Array]:
    random = np.random.default_rng(seed)
    pairs = (make_pair(_images(), random) for _ in range(PAIRS_A_JOB))
    pixels, cells, differences = (np.array(one, np.float16) for one in zip(*pairs, strict=True))
    return [pixels, cells, differences[..., None]]


@cache
def _images() -> list[Array]:
    """None shows a labelled object."""
    random, images = np.random.default_rng(0), []
    for photos in (
        [one.jpegs[0] for one in photo_sets.models("posters").values()],
        photo_sets.large_paths("caltech"),
        photo_sets.photos_in(photo_sets.DATA / "distractors"),
    ):
        for number in random.permutation(len(photos))[:IMAGES_A_SET]:
            images.append(read_photo(photos[number], longest=256, colour=True).pixels)
    for kind in (logos, logos, codes, pages) * 25:
        images += [
            read_photo(one, longest=256, colour=True).pixels for one in kind(random, iter(()))
        ]
    return images


if __name__ == "__main__":
    main()
