"""Runs each job in a process of its own, so that first runs are cold and threads are limited."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from pra.bench.job import Job, Setting
from pra.bench.jobs import all_jobs
from pra.bench.measure import Result, measure
from pra.bench.meters import show_bytes
from pra.compiler.errors import Error
from pra.files.atomic import replacing
from pra.kernels.threads import available_cores

_THREAD_LIMITS = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
_LIBRARIES = "pdatalog numba numpy scipy polars duckdb scikit-learn sparse-dot-topn similaripy"
_LIBRARIES += " bm25s river problog"


def select(setting: Setting, patterns: Sequence[str]) -> list[Job]:
    """The jobs whose names contain one of the patterns, in which * stands for anything."""
    jobs = all_jobs(setting)
    chosen = set()
    for pattern in patterns or ["*"]:
        if not (names := {job.name for job in jobs if fnmatchcase(job.name, f"*{pattern}*")}):
            raise Error(f"no job matches {pattern!r}", fix="`pra bench --suite --list` names them.")
        chosen |= names
    return [job for job in jobs if job.name in chosen]


def run(jobs: Sequence[Job], setting: Setting) -> Iterator[Result]:
    conditions = _conditions(setting)
    with TemporaryDirectory(prefix="pra-bench-") as scratch:
        for job in jobs:
            result = _in_own_process(job, replace(setting, scratch=scratch))
            yield replace(result, conditions=conditions)


def in_order(results: Mapping[str, Result], setting: Setting) -> list[Result]:
    """As the suite lists its jobs, in whatever order they were run."""
    cases = [job.name.split("/")[:2] for job in all_jobs(setting)]

    def place(result: Result) -> tuple[int, str]:
        case = result.name.split("/")[:2]
        return cases.index(case) if case in cases else len(cases), result.name

    return sorted(results.values(), key=place)


def load(path: str | Path) -> dict[str, Result]:
    try:
        jobs = json.loads(Path(path).read_bytes())["jobs"]
        return {fields["name"]: Result.from_dict(fields) for fields in jobs}
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Error(f"{path} does not hold results of the suite", fix="Name a new file.") from None


def save(results: Sequence[Result], path: str | Path) -> None:
    with replacing(path) as file:
        file.write(json.dumps({"jobs": list(map(asdict, results))}, indent=1).encode() + b"\n")


def _in_own_process(job: Job, setting: Setting) -> Result:
    with TemporaryDirectory(dir=setting.scratch) as folder:
        environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(setting.threads))
        if job.cold or setting.empty_cache:
            environment["PRA_CACHE"] = folder
        path = Path(folder, "result.json")
        command = [sys.executable, "-m", __name__, job.name, json.dumps(asdict(setting)), str(path)]
        done = subprocess.run(command, env=environment, capture_output=True, errors="replace")
        if done.returncode:
            return Result(job.name, failure=f"exit status {done.returncode}\n{done.stderr[-2000:]}")
        return load(path)[job.name]


def _conditions(setting: Setting) -> dict[str, Any]:
    installed = {each.name.replace("_", "-"): each.version for each in metadata.distributions()}
    memory = show_bytes(psutil.virtual_memory().total)
    options = [f"--threads {setting.threads}"]
    options += [f"--scale {setting.scale:g}"] * (setting.scale != 1)
    options += [f"--runs {setting.runs}"] * bool(setting.runs)
    options += ["--empty-cache"] * setting.empty_cache + ["--data DIR"] * bool(setting.data)
    return {
        "command": f"pra bench --suite {' '.join(options)}",
        "machine": f"{_processor()}, {available_cores()} cores, {memory}, {platform.system()}",
        "versions": {"Python": platform.python_version()}
        | {name: installed[name] for name in _LIBRARIES.split() if name in installed},
    }


def _processor() -> str:
    # On Linux, platform.processor() does not name the model.
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())


def _work(name: str, fields: str, path: str) -> None:
    setting = Setting(**json.loads(fields))
    (job,) = (job for job in all_jobs(setting) if job.name == name)
    save([measure(job, setting)], path)


if __name__ == "__main__":
    _work(*sys.argv[1:])
