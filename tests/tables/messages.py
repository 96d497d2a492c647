"""Made-up texts with labels."""

import numpy as np

SCRIPTS = {"latin": (0x61, " "), "cyrillic": (0x430, " "), "thai": (0xE01, ""), "han": (0x4E00, "")}


def messages(count, seed, script="latin"):
    """Eight random words, one of which tells the label."""
    first, space = SCRIPTS[script]
    letters = np.random.default_rng(0).integers(first, first + 26, (200, 4))
    words = ["".join(map(chr, word)) for word in letters]
    rng = np.random.default_rng(seed + 1)
    y = rng.integers(2, size=count)
    chosen = np.column_stack(
        [rng.integers(10, 200, (count, 7)), 5 * y + rng.integers(5, size=count)]
    )
    return [[space.join(words[at] for at in rng.permutation(row))] for row in chosen], y
