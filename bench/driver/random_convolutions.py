"""Random convolutions of the kinds in convolutions.tsv, and a few in one and in three dimensions."""

import math
import random

from .workloads import Convolution, log_uniform

# The bounds of a real network's layers.
FLOPS = {"dense": (20e6, 3e9), "grouped": (2e6, 1e9)}
MOST_ELEMENTS = 4 << 20  # of the input, the weight or the output
SIDES = {1: (100, 4000), 2: (7, 112), 3: (7, 32)}  # by the image's rank


def _channels(rng: random.Random, least: int) -> int:
    """Mostly a multiple of 8 or of 32."""
    count, step = log_uniform(rng, least, 1024), rng.choices((1, 8, 32), weights=(15, 35, 50))[0]
    return max(step, count - count % step)


def _channels_and_groups(rng: random.Random, group: str) -> tuple[int, int, int]:
    if group == "dense":
        inputs = 3 if rng.random() < 0.1 else _channels(rng, 8)
        return inputs, inputs if inputs > 3 and rng.random() < 0.4 else _channels(rng, 16), 1
    if rng.random() < 0.6:  # depthwise, sometimes with two filters for a channel
        channels = _channels(rng, 16)
        return channels, channels * (2 if rng.random() < 0.1 else 1), channels
    groups, width = rng.choice((2, 4, 8, 16, 32)), rng.choice((4, 8, 16, 24, 32))
    return groups * width, groups * width, groups


def _draw(rng: random.Random, group: str, row: str, channels_last: bool) -> Convolution:
    rank = rng.choices((1, 2, 3), weights=(8, 84, 8))[0]
    kernel = rng.choices((1, 3, 5, 7), weights=(30 if group == "dense" else 0, 45, 15, 10))[0]
    kernel = min(kernel, 3) if rank == 3 else kernel
    stride = 2 if rng.random() < 0.25 else 1
    while True:
        batch = 1 if rng.random() < 0.5 else rng.randint(2, 8)
        image = tuple(log_uniform(rng, *SIDES[rank]) for _ in range(rank))
        image = image[:1] * rank if rng.random() < 0.7 else image
        inputs, outputs, groups = _channels_and_groups(rng, group)
        case = Convolution(group, row, batch, inputs, outputs, image, kernel, stride, groups, channels_last)
        shapes = (batch, inputs, *image), case.weight_shape, (batch, outputs, *case.out_image)
        if FLOPS[group][0] <= case.flops <= FLOPS[group][1] and max(map(math.prod, shapes)) <= MOST_ELEMENTS:
            return case


def random_convolutions(count: int, seed: int) -> list[Convolution]:
    """A third are grouped, and the layouts take turns. A longer list starts with the shorter one."""
    rng = random.Random(seed)
    return [
        _draw(rng, "grouped" if index % 3 == 2 else "dense", f"random-{index}", channels_last=index % 2 == 1)
        for index in range(count)
    ]
