import random

from statpredict.core.buffer import Buffer


def test_parts_join_up_across_the_move_to_mapped_memory():
    rng = random.Random(0)
    for sizes in ([], [5], [2**22, 1], [2**22 + 1], [rng.randrange(2**20) for _ in range(20)]):
        parts, buffer = [rng.randbytes(size) for size in sizes], Buffer()
        for part in parts:
            buffer.add(part)
        assert buffer.getvalue() == b"".join(parts)
