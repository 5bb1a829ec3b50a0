"""The checkpoint file: an append-only log of evaluations, one JSON object a line."""

import codecs
import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..compiled import Matrix, Vector
from ..outputs import excesses, has_failed, join_outputs, objective
from ..problem.replies import Evaluation

FORMAT, VERSION = "patternsearch-log", 2
_HEADER_START = json.dumps({"format": FORMAT}).encode()[:-1]
_ADVICE = "Choose another `checkpoint`; `known=read_log(path)` carries the points over."


@dataclass
class Contents:
    """What a log holds.

    A line with a seed opens a leg: the evaluations of one search, which knew all earlier ones.
    `written` has all evaluations, each with the values for an `OutputConstraint`, and
    `evaluations` has those that still count.
    """

    domain: Any = None
    seed: int | None = None
    evaluations: list[Evaluation] = field(default_factory=list)
    written: list[tuple[Evaluation, list[float]]] = field(default_factory=list)
    leg_start: int = 0
    whole_bytes: int = 0


def read_log(path: str | os.PathLike[str]) -> tuple[Matrix, Any, Matrix]:
    """Read the evaluations in a checkpoint, in the form that ``known`` takes.

    Parameters
    ----------
    path : path-like
        The file that was given as ``checkpoint``. A run may be writing to it.

    Returns
    -------
    points : ndarray of shape (k, n)
    values : ndarray of shape (k,)
        The objective, NaN where it failed. Under a `loss`, a row of residuals for each point.
    outputs : ndarray of shape (k, m)
        The values for an `OutputConstraint`, NaN where there are none. Without one, m is 0.
    """
    written = _parse(Path(path)).written
    residuals = _padded([one.residuals for one, _ in written])
    return (
        np.array([one.x for one, _ in written]),
        residuals if residuals.size else np.array([objective(one.outputs) for one, _ in written]),
        _padded([outputs for _, outputs in written]),
    )


def _padded(rows: list[Any]) -> Matrix:
    width = max(map(len, rows), default=0)
    return np.array([row if len(row) else [np.nan] * width for row in rows])


def _parse(path: Path) -> Contents:
    contents = Contents()
    with path.open("rb") as file:
        start = file.read(len(_HEADER_START)).removeprefix(codecs.BOM_UTF8)
        if not _HEADER_START.startswith(start):
            raise ValueError(f"{path} is not a patternsearch log. Choose another `checkpoint`.")
        file.seek(0)
        for number, line in enumerate(file, start=1):
            if not line.endswith(b"\n"):  # torn by a crash, or still being written
                break
            if not line.isspace():
                _read_line(contents, line, number, path)
            contents.whole_bytes += len(line)
    return contents


def _read_line(contents: Contents, line: bytes, number: int, path: Path) -> None:
    try:
        record = json.loads(line)
        if number > 1 or record["version"] <= VERSION:
            return _read_record(contents, record)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"Line {number} of {path} is damaged: {error!r}.") from error
    raise ValueError(f"{path} has format version {record['version']}. Upgrade patternsearch.")


def successes(evaluations: list[Evaluation]) -> list[Evaluation]:
    """Return the evaluations that gave a value."""
    return [one for one in evaluations if not has_failed(one.outputs)]


def _read_record(contents: Contents, record: dict[str, Any]) -> None:
    if contents.domain is None:
        contents.domain = {"loss": None} | record["domain"]
    elif "x" in record:
        evaluation = _read_evaluation(record, contents.domain)
        contents.evaluations.append(evaluation)
        contents.written.append((evaluation, record.get("outputs", [])))
    elif record.keys() != {"fingerprint"}:  # format 1 has such lines, which nothing reads
        if record.get("retry"):
            contents.evaluations = successes(contents.evaluations)
        contents.seed, contents.leg_start = int(record["seed"]), len(contents.evaluations)


def _read_evaluation(record: dict[str, Any], domain: dict[str, Any]) -> Evaluation:
    # Format 1 has the constraints' values only if the objective returned them all.
    only_outputs = "outputs" in record and len(domain["nonlinear"]) == 1
    values = record.get("constr", [record["outputs"]] if only_outputs else [])
    return Evaluation(
        np.array(record["x"], dtype=float).reshape(len(domain["lower"])),
        join_outputs(record["fun"], record.get("c", ())),
        np.array(record.get("residuals", ()), dtype=float),
        [np.array(one, dtype=float) for one in values],
        record.get("error"),
        float(record.get("seconds", math.nan)),
    )


def another_problem(path: Path, reason: str) -> ValueError:
    """Return the error that refuses a log."""
    return ValueError(f"{path} is the log of another problem: {reason}. {_ADVICE}")


class Log:
    """A checkpoint that this run holds. Nothing is written before the first new evaluation.

    `shared` is the place of the `OutputConstraint` among the nonlinear constraints.
    """

    def __init__(
        self, path: str | os.PathLike[str], domain: dict[str, Any], shared: int | None
    ) -> None:
        from filelock import FileLock, Timeout  # slow to import, and seldom needed

        self.path, self._shared = Path(path).resolve(), shared
        if self.path.exists():
            self._check(_parse(self.path), domain)
        # The system frees this lock when its holder dies, so a crash leaves none behind.
        self._lock = FileLock(f"{self.path}.lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise RuntimeError(f"Another run is using the checkpoint {self.path}.") from None
        try:
            # Opening it now finds an unwritable path before any evaluation is at stake.
            with self.path.open("ab") as file:
                self._size = file.tell()
            self.contents = _parse(self.path)
        except BaseException:
            self.close()
            raise
        self._end = self.contents.whole_bytes
        self._queued: list[dict[str, Any]] = []
        if self.contents.domain is None:
            self._queued.append({"format": FORMAT, "version": VERSION, "domain": domain})

    def _check(self, contents: Contents, domain: dict[str, Any]) -> None:
        for name, value in (contents.domain or {}).items():
            if domain.get(name) != value:
                raise another_problem(self.path, f"its `{name}` differs")

    def open_leg(self, **fields: Any) -> None:
        """Queue the line that describes the search whose evaluations are to come."""
        self._queued.append(fields)

    def append(self, evaluation: Evaluation) -> None:
        """Write an evaluation through to the disk, after the lines that are queued."""
        lines = [*self._queued, self._as_record(evaluation)]
        data = "".join(json.dumps(line) + "\n" for line in lines).encode()
        # Opened by name each time, since a backup tool or an editor may put a copy in its place.
        with self.path.open("r+b") as file:
            if file.seek(0, os.SEEK_END) != self._size:
                raise OSError(f"Another program has changed the checkpoint {self.path}.")
            file.truncate(file.seek(self._end))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._size = self._end = self._end + len(data)
        self._queued = []

    def _as_record(self, evaluation: Evaluation) -> dict[str, Any]:
        values: list[Vector] = list(evaluation.constraint_values)
        optional = {
            "c": excesses(evaluation.outputs).tolist(),
            "constr": [one.tolist() for one in values],
            "outputs": values[self._shared].tolist() if values and self._shared is not None else [],
            "residuals": evaluation.residuals.tolist(),
            "error": evaluation.error,
            "seconds": evaluation.seconds > 0 and evaluation.seconds,
        }
        record = {"x": evaluation.x.tolist(), "fun": float(objective(evaluation.outputs))}
        return record | {name: value for name, value in optional.items() if value}

    def close(self) -> None:
        """Let another run have the log."""
        self._lock.release()
