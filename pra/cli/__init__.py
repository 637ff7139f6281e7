"""The `pra` command. Each module here that is not private is a subcommand, called `command`."""

import importlib
import os
import pkgutil
import sys
import warnings
from typing import Any

import click

from pra.compiler.errors import Error


class Failure(click.ClickException):
    exit_code = 2  # 1 and 3 are the verdicts of `verify`


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(each.name for each in pkgutil.iter_modules(__path__) if each.name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except Error as error:
            raise Failure(str(error)) from None
        except MemoryError:
            raise Failure("there is not enough memory for this") from None
        # Click would end these with status 1. They get the shell's usual statuses instead.
        except KeyboardInterrupt:
            ctx.exit(130)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(141)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pdatalog")
def cli() -> None:
    """Compile and run Probabilistic Datalog."""


def main() -> None:
    cli(prog_name="pra")
