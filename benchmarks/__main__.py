import argparse
import os
from importlib import import_module

BENCHMARKS = (
    "auto",
    "accuracy",
    "serving",
    "boosting",
    "neighbours",
    "fitting",
    "bayes",
    "studies",
    "bounds",
    "monitoring",
    "validation",
    "chains",
    "texts",
    "uploads",
    "footprint",
    "overload",
    "sweep",
)

# These would pin OpenBLAS to an older kernel, and have each start compile the sources again.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(variable, None)
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; or all")
parser.add_argument("--only", default="", help="run only the cases whose name holds this text")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"no benchmark is named {', '.join(unknown)}")
for name in arguments.names or BENCHMARKS:
    import_module(f"benchmarks.{name}").run(arguments.only)
