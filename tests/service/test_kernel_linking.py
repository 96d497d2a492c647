"""What is first compiled as a kernel's helper still serves Numba's other users."""

import subprocess
import sys

MODULE = """
import numba, numpy as np
from statpredict.core.kernels import inlined, kernel

half, double = inlined(lambda x: x / 2), numba.njit(lambda x: 2 * x)

@kernel
def both(x: int) -> float:
    return half(x) + double(x) + len(np.empty(x))

print(both(2), double(2), numba.njit(lambda x: half(x) + len(np.empty(x)))(2))
"""


def test_helpers_serve_kernels_and_other_compiled_functions(tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    for _ in ("compiled", "loaded"):
        said = subprocess.check_output([sys.executable, tmp_path / "module.py"], text=True)
        assert said.split() == ["7.0", "4", "3.0"]
