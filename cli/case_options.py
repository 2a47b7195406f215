"""Options that `compare`, `diff` and `history` share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

only_option = click.option(
    "--only",
    multiple=True,
    metavar="PATTERN",
    help="Only these cases: 'memory.*', or 'compute.fma dtype=f32 width=16'.",
)


def pairing_options(command: F) -> F:
    for option in (
        click.option("--across-revisions", is_flag=True, help="Compare unlike revisions too."),
        click.option("--across-tools", is_flag=True, help="Compare unlike tools' figures too."),
        click.option(
            "--variants",
            type=click.Choice(["same", "best"]),
            help="Compare like variants, or each side's best.  "
            "[default: same, unless the devices are unlike and share few]",
        ),
    ):
        command = option(command)
    return command


def share(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    """The callback that reads `5%`, `5` and `0.05` as the same fraction."""
    if text is None:
        return None
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise click.BadParameter(f"{text!r} is not a percentage, such as 5%.")
    return number / 100 if text.endswith("%") or number >= 1 else number
