"""The command line. Each command is the function of its name in the module of its name."""

import importlib
import pkgutil

import click

from limbwise.errors import LimbwiseError


class Commands(click.Group):
    """Finds the commands among this package's modules, and shows a user's mistake without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({module.name for module in pkgutil.iter_modules(__path__)} - {"__main__", "options"})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except LimbwiseError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click leaves quietly
        except OSError as error:
            reason = LimbwiseError(f"{error.strerror or error}.", error.filename2 or error.filename)
            raise click.ClickException(str(reason)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="limbwise")
def cli() -> None:
    """Type a sentence, get character animation, from a model trained on your own motion capture."""


def main() -> None:
    cli(prog_name="limbwise")
