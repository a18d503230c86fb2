"""Times `lenswatch drift` and `lenswatch ood` beside DataEval, and prints a Markdown table.

    pip install -r benches/requirements.txt
    python benches/batch.py target/release/lenswatch

Both get 1,000 reference rows and 64 shifted ones, and both must find the shift. lenswatch is timed
as a whole process, from its start to its JSON. DataEval is timed from `fit` to the end of
`predict`, already imported and with its data in memory. Each figure is CPU time on one thread, the
best of several runs.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from dataeval import config, shift
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Table: TypeAlias = NDArray[np.float32]

REFERENCE, QUERY, WIDTHS = 1000, 64, (54, 512)
# DataEval's BWS takes a third of a second a column, so it gets a few and its time is scaled up.
BWS_COLUMNS = 9
SECONDS_A_CASE = 0.3


@dataclass(frozen=True)
class Case:
    name: str
    arguments: str
    peer: Callable[[Table, Table], Any]


def fitted(make: Callable[[], Any]) -> Callable[[Table, Table], Any]:
    def run(reference: Table, query: Table) -> Any:
        detector = make()
        detector.fit(reference)
        return detector.predict(query)

    return run


def reconstruction(detector: Any, reference: Table, query: Table) -> Any:
    """DataEval takes any network. It gets one of the shape that lenswatch trains."""
    width = reference.shape[1]
    sizes = (width, 64, min(width // 4, 16), 64, width)
    first, second, third, fourth = map(torch.nn.Linear, sizes, sizes[1:])
    leak = torch.nn.LeakyReLU(0.2)
    network = torch.nn.Sequential(first, leak, second, third, leak, fourth)
    return fitted(lambda: detector(network, model_type="ae"))(reference, query)


def wasserstein(reference: Table, query: Table) -> Any:
    """DataEval calibrates on a part of the reference that it is handed separately."""
    return shift.DriftWasserstein().fit(reference[QUERY:], reference[:QUERY]).predict(query)


def univariate(name: str, method: Any) -> Case:
    return Case(name, f"drift --test {name}", fitted(partial(shift.DriftUnivariate, method=method)))


CASES = (
    *(univariate(name, name) for name in ("ks", "cvm", "mwu")),
    univariate("ad", "anderson"),
    univariate("bws", "bws"),
    Case("wasserstein", "drift --test wasserstein", wasserstein),
    Case("mmd", "drift --test mmd", fitted(shift.DriftMMD)),
    Case("classifier", "drift --test classifier", fitted(shift.DriftDomainClassifier)),
    Case("knn", "drift --test knn", fitted(shift.DriftKNeighbors)),
    Case(
        "reconstruction",
        "drift --test reconstruction",
        partial(reconstruction, shift.DriftReconstruction),
    ),
    Case("ood knn", "ood --method knn", fitted(shift.OODKNeighbors)),
    Case(
        "ood classifier",
        "ood --method classifier --repeats 1",
        fitted(partial(shift.OODDomainClassifier, n_repeats=1)),
    ),
    Case(
        "ood reconstruction",
        "ood --method reconstruction",
        partial(reconstruction, shift.OODReconstruction),
    ),
)


def tables(width: int) -> tuple[Table, Table]:
    """Correlated columns from 0 to 1. The query is moved by 1.5 standard deviations."""
    rng = np.random.default_rng(width)
    rows = REFERENCE + QUERY
    values = rng.standard_normal((rows, 6)) @ rng.standard_normal((6, width)) / np.sqrt(6)
    values += 0.3 * rng.standard_normal((rows, width))
    values[REFERENCE:] += rng.choice((-1.5, 1.5), width)
    scaled = ((values - values.min()) / np.ptp(values)).astype(np.float32)
    return scaled[:REFERENCE], scaled[REFERENCE:]


def children_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def best_time(work: Callable[[], Any], clock: Callable[[], float]) -> tuple[float, Any]:
    best, began = float("inf"), clock()
    while True:
        start = clock()
        result = work()
        best = min(best, clock() - start)
        if clock() - began > SECONDS_A_CASE:
            return best, result


def time_ours(binary: str, case: Case, folder: Path) -> float:
    words = [binary, *case.arguments.split(), str(folder / "query.npy"), "--json"]
    words += ["--reference", str(folder / "reference.npy")]
    environment = os.environ | {"RAYON_NUM_THREADS": "1"}
    run = partial(subprocess.run, words, capture_output=True, env=environment)
    seconds, done = best_time(run, children_time)
    assert done.returncode == 1, f"lenswatch {case.name} found nothing: {done.stderr!r}"
    result = json.loads(done.stdout)
    assert result.get("is_drifted") or result["ood_n"] > QUERY / 2, f"lenswatch {case.name}"
    return seconds


def time_peer(case: Case, reference: Table, query: Table) -> float:
    columns = BWS_COLUMNS if case.name == "bws" else reference.shape[1]
    run = partial(case.peer, reference[:, :columns], query[:, :columns])
    with threadpool_limits(1):
        case.peer(reference[:100, :8], query[:, :8])  # Pays for imports that wait until first use.
        seconds, result = best_time(run, time.process_time)
    if hasattr(result, "instance_score"):
        assert len(result.instance_score) == QUERY, f"DataEval {case.name}"
    elif case.name != "ad":  # Its p-values stop at 0.001, which Bonferroni puts out of reach.
        assert result.drifted, f"DataEval {case.name} found nothing"
    return seconds * reference.shape[1] / columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the lenswatch executable")
    parser.add_argument("--cache", type=Path, help="keep DataEval's timings here, and reuse them")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    config.set_batch_size(64)
    config.set_max_processes(1)
    torch.set_num_threads(1)
    known = json.loads(args.cache.read_text()) if args.cache and args.cache.exists() else {}

    print("| Test | Features | lenswatch, ms | DataEval, ms | Times as fast |")
    print("|---|--:|--:|--:|--:|")
    ratios = []
    for width in WIDTHS:
        reference, query = tables(width)
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "reference.npy"), reference)
            np.save(Path(folder, "query.npy"), query)
            for case in CASES:
                ours, key = time_ours(args.binary, case, Path(folder)), f"{case.name} {width}"
                known[key] = known.get(key) or time_peer(case, reference, query)
                ratios.append(known[key] / ours)
                figures = f"{1e3 * ours:,.1f} | {1e3 * known[key]:,.1f} | {ratios[-1]:,.1f}"
                print(f"| {case.name} | {width} | {figures} |", flush=True)
                if args.cache:
                    args.cache.write_text(json.dumps(known))
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}. Least: {min(ratios):.1f}.")


if __name__ == "__main__":
    main()
