import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import pra
from pra.kernels import jit
from pra.kernels.jit import Kernel

SOURCE = "def last(xs):\n    return xs[-1] + 1\n"
SCRIPT = """
import numba.core.event, pra
with numba.core.event.install_recorder("numba:compile") as compiles:
    rows = list(pra.compile("s() :- a(_) = W & {2 * W};")(a=[((0,), 1.5)]))
print(rows, "compiled" if compiles.buffer else "cached")
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PRA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PRA_JIT", "always")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(Kernel, "warm", Kernel.warm)
    return tmp_path / "cache"


def comes_from_the_cache():
    kernel = Kernel(SOURCE, "last", ())
    assert kernel(1, np.arange(5)) == 5
    (compiled,) = kernel.compiled.values()
    return bool(compiled.stats.cache_hits)


def test_one_source_serves_several_types():
    kernel = Kernel("def times(xs, k):\n    return xs[0] * k\n", "times", ())
    codes, numbers = np.array([3], np.uint32), np.array([1.5])
    assert [kernel(1, codes, 2), kernel(1, numbers, 2), kernel(1, codes, 0.5)] == [6, 3, 1.5]


def flipped(content):
    at = content.find(b"\x7fELF") + 80  # in the machine code, where there is any
    return content[:at] + bytes(byte ^ 0xFF for byte in content[at : at + 16]) + content[at + 16 :]


@pytest.mark.parametrize(
    ("files", "damage"),
    [("*.nbc", flipped), ("*.nbi", lambda old: old[:20]), ("*.*", lambda old: b"raise SystemExit")],
)
def test_a_damaged_cache_heals(cache, files, damage):
    assert [comes_from_the_cache(), comes_from_the_cache()] == [False, True]
    for path in cache.rglob(files):
        path.write_bytes(damage(path.read_bytes()))
    assert [comes_from_the_cache(), comes_from_the_cache()] == [False, True]


def test_a_cache_that_cannot_be_written_is_bypassed(cache):
    cache.write_text("a file, so that not even root can make a folder here")
    assert not comes_from_the_cache()


def test_no_home_folder(monkeypatch, tmp_path):
    pwd = pytest.importorskip("pwd")
    for name in ("PRA_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
    assert not comes_from_the_cache()
    assert not os.path.exists("~")


def test_two_processes_compile_at_once_and_a_later_one_compiles_nothing():
    def start():
        return subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, text=True)

    both = [process.communicate()[0] for process in [start(), start()]]
    assert all(each.startswith("[((), 3.0)] ") for each in both)
    assert "compiled" in "".join(both)
    assert start().communicate()[0] == "[((), 3.0)] cached\n"


def test_nothing_is_cached_in_the_install_so_it_may_be_read_only(cache):
    assert list(pra.compile("s() :- a(_) = W & {sqrt(W) + 6};")(a=["x"])) == [((), 7)]
    assert list(cache.rglob("*.nbc"))
    assert not list(Path(jit.__file__).resolve().parent.rglob("*.nb?"))
