"""Times lenswatch beside its peers, checks every answer, and prints Markdown tables.

    pip install -r benches/requirements.txt
    python3 benches/run.py

It builds what it measures, and needs Linux, cargo, cc, ffmpeg and 3 GB in the temporary folder.
docs/performance.md says how each figure is taken.
"""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from harness import Bench, build_release

# A section's module is imported only when it runs, so that it alone needs its peers.
SECTIONS = {
    "frames": ("frames", "run"),
    "folders": ("files", "folders"),
    "streams": ("files", "streams"),
    "clients": ("clients", "run"),
    "models": ("models", "run"),
    "batch": ("batch", "run"),
    "startup": ("startup", "run"),
}
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "RAYON_NUM_THREADS")


def existing(name: str) -> Path:
    if not Path(name).is_file():
        raise argparse.ArgumentTypeError(f"{name} is not a file")
    return Path(name).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--footage", type=existing, help="a video of a healthy camera, in place of a rendered scene")
    parser.add_argument("--model", type=existing, help="an ONNX classifier of float NCHW pictures of a fixed size")
    parser.add_argument("--binary", type=existing, help="a full lenswatch, in place of building one")
    parser.add_argument("--slim", type=existing, help="a slim lenswatch, in place of building one")
    args = parser.parse_args()

    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    binary = args.binary or build_release("lenswatch")
    for section in args.only or SECTIONS:
        module, function = SECTIONS[section]
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(binary, args.slim, args.footage, args.model, Path(scratch))
            getattr(importlib.import_module(module), function)(bench)


if __name__ == "__main__":
    main()
