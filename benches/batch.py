"""Every `drift` and `ood` method on tables, beside DataEval where it has the method.

Both get 1,000 reference rows and 64 shifted ones, and both must find the shift. lenswatch is timed
as a whole process, from its start to its JSON, and as a library. DataEval is timed as a library:
from `fit` to the end of `predict`, already imported and with its data in memory.
"""

import json
import statistics
import subprocess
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
from harness import Bench, best_time, build_release, millis, row, table
from numpy.typing import NDArray

Table: TypeAlias = NDArray[np.float32]

REFERENCE, QUERY, WIDTHS = 1000, 64, (54, 512)
# DataEval's BWS takes a third of a second a column, so it gets a few and its time is scaled up.
BWS_COLUMNS = 9
MODEL_TESTS, CLASSES = ("entropy", "labels", "d3m", "d3m-max"), 10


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


def tables(width: int, scale: int = 1) -> tuple[Table, Table]:
    """Correlated columns from 0 to 1. The query is moved by 1.5 standard deviations."""
    rng = np.random.default_rng(width)
    split, rows = scale * REFERENCE, scale * (REFERENCE + QUERY)
    values = rng.standard_normal((rows, 6)) @ rng.standard_normal((6, width)) / np.sqrt(6)
    values += 0.3 * rng.standard_normal((rows, width))
    values[split:] += rng.choice((-1.5, 1.5), width)
    scaled = ((values - values.min()) / np.ptp(values)).astype(np.float32)
    return scaled[:split], scaled[split:]


def time_ours(bench: Bench, case: Case, reference: Table, query: Table) -> float:
    files = bench.scratch / "reference.npy", bench.scratch / "query.npy"
    np.save(files[0], reference)
    np.save(files[1], query)
    seconds, result = best_time(partial(bench.call, *case.arguments.split(), files[1], "--reference", files[0]))
    assert result.get("is_drifted") or result["ood_n"] > len(query) / 2, f"lenswatch {case.name} found nothing"
    return seconds


def time_library(bench: Bench, library: Path, case: Case) -> float:
    """On the tables that `time_ours` last saved."""
    files = bench.scratch / "reference.npy", bench.scratch / "query.npy"
    result = json.loads(subprocess.check_output([library, *files, *case.arguments.split()]))
    assert result["found"], f"the library's {case.name} found nothing"
    return float(result["seconds"])


def time_peer(case: Case, reference: Table, query: Table) -> float:
    columns = BWS_COLUMNS if case.name == "bws" else reference.shape[1]
    case.peer(reference[:100, :8], query[:, :8])  # Pays for imports that wait until first use.
    seconds, result = best_time(partial(case.peer, reference[:, :columns], query[:, :columns]), time.process_time)
    if hasattr(result, "instance_score"):
        assert len(result.instance_score) == QUERY, f"DataEval {case.name}"
    elif case.name != "ad":  # Its p-values stop at 0.001, which Bonferroni puts out of reach.
        assert result.drifted, f"DataEval {case.name} found nothing"
    return float(seconds * reference.shape[1] / columns)


def time_model_test(bench: Bench, test: str, scale: int) -> float:
    """The query's outputs are unsure, and favour two of the classes."""
    rng = np.random.default_rng(scale)
    centres = rng.standard_normal((CLASSES, 64))
    arguments: list[object] = []
    for side, rows, classes, strength in (("--reference-", REFERENCE, CLASSES, 1.0), ("--", QUERY, 2, 0.25)):
        embeddings = strength * centres[rng.integers(classes, size=scale * rows)]
        embeddings += rng.standard_normal(embeddings.shape)
        for name, values in (("embeddings", embeddings), ("logits", embeddings @ centres.T / 8)):
            file = bench.scratch / f"{rows}-{name}.npy"
            np.save(file, values.astype(np.float32))
            arguments += [side + name, file]
    seconds, result = best_time(partial(bench.call, "drift", "--test", test, *arguments))
    assert result["is_drifted"], f"lenswatch {test} found nothing"
    return seconds


def run(bench: Bench) -> None:
    warnings.simplefilter("ignore")
    config.set_batch_size(64)
    config.set_max_processes(1)

    table(f"The model's tests on {CLASSES} logits and 64 features, ms", "Test", "1,000 against 64 rows", "Ten times")
    for test in MODEL_TESTS:
        row(test, *millis(time_model_test(bench, test, scale) for scale in (1, 10)))

    library = build_release("library")
    ratios: list[tuple[float, float]] = []
    for width in WIDTHS:
        columns = ("Command", "Library", "DataEval", "Command, times as fast", "Library, times as fast")
        table(f"{REFERENCE:,} against {QUERY} rows of {width} features, ms", "Test", *columns, "Command, 10× the rows")
        usual, large = tables(width), tables(width, 10)
        for case in CASES:
            command, called = time_ours(bench, case, *usual), time_library(bench, library, case)
            peer = time_peer(case, *usual)
            ratios.append((peer / command, peer / called))
            larger = time_ours(bench, case, *large)
            row(case.name, *millis([command, called, peer]), *ratios[-1], *millis([larger]))
    for name, column in zip(("command", "library"), zip(*ratios)):
        print(f"\nThe {name}'s geometric mean: {statistics.geometric_mean(column):.1f}. Least: {min(column):.2f}.")
