"""Runs the `python` and `console` blocks of each page, in order, in one empty folder.

In a console block, each line that starts with `$ ` runs in a shell of its own. The lines below it
must appear in its output, in order, where `...` stands for anything. A command may fail only if
the page shows its output.
"""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from pra.cli import cli

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command goes on after a backslash, and to the end of a here-document.
COMMAND = re.compile(r"^\$ (.*<<\s*'?EOF'?.*\n(?:.*\n)*?EOF|(?:.*\\\n)*.*)\n", re.MULTILINE)


def run_console(block):
    before, *parts = COMMAND.split(block)
    assert not before, "a console block starts with a command"
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        story = f"$ {command}\n{done.stdout}"
        assert "Traceback (most recent call last)" not in done.stdout, story
        assert done.returncode == 0 or shown.strip(), story
        rest = " ".join(done.stdout.split())
        for piece in re.split(r"\n|\.\.\.", shown):
            if wanted := " ".join(piece.split()):
                _, found, rest = rest.partition(wanted)
                assert found, f"{wanted!r} is not in the output of\n{story}"


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "console":
            run_console(block[2])
        else:
            above = "\n" * text.count("\n", 0, block.start(2))  # for a traceback's line numbers
            exec(compile(above + block[2], str(page), "exec"), namespace)


@pytest.mark.parametrize("block", ["$ false\n", "$ echo a\nb\n", "$ echo a b\nb\na\n"])
def test_a_wrong_console_block_fails(block):
    with pytest.raises(AssertionError):
        run_console(block)


def test_every_command_is_documented():
    text = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in cli.list_commands(None) if f"| `{name}` |" not in text] == []
