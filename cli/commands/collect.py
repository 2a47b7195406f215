"""`benchive collect`"""

import sys

import click

from benchive.cli import measuring
from benchive.cli.options import archive_option, format_option, key_values


@click.command("collect")
@click.option("--quick", is_flag=True, help="The main cases, in seconds; flagged provisional.")
@click.option("--full", is_flag=True, help="Also the long sweeps and the energy cases.")
@click.option("--rounds", type=click.IntRange(1), default=6, show_default=True)
@measuring.device_options
@measuring.case_options
@click.option("--name", metavar="MACHINE", help="Your label for this machine.")
@click.option("--tag", "tags", multiple=True, metavar="KEY=VALUE", callback=key_values)
@click.option(
    "--deadline",
    type=click.FloatRange(0, 86400, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How long a driver may take over one round of one case.",
)
@archive_option
@format_option
def command(
    quick: bool,
    full: bool,
    rounds: int,
    backends: tuple[str, ...],
    devices: tuple[str, ...],
    opencl_drivers: tuple[str, ...],
    only: tuple[str, ...],
    params: dict[str, list[str]],
    name: str | None,
    tags: dict[str, str],
    deadline: float,
    archive_path: str | None,
    output_format: str,
) -> None:
    """Measure this machine and save the run.

    \b
    Examples:
      benchive collect
      benchive collect --backend cuda --only 'memory.*' --tag rack=3
    """
    from benchive.archive import Archive
    from benchive.cli.output import remark
    from benchive.collector.collect import collect
    from benchive.collector.executor import Settings
    from benchive.collector.selection import Filter

    if quick and full:
        raise click.UsageError("Give --quick or --full, not both.")
    archive = Archive(archive_path)
    archive.check_writable()
    settings = Settings(
        mode="quick" if quick else "full" if full else "default",
        rounds=rounds,
        deadline_s=deadline,
        name=name,
        tags=tags,
    )
    with measuring.stoppable():
        with measuring.progress_bar() as progress:
            collected = collect(
                settings,
                Filter(only, params),
                backends=backends,
                devices=devices,
                opencl_drivers=opencl_drivers,
                remark=remark,
                progress=progress,
            )
        saved = measuring.save(archive, collected)
    measuring.print_run(collected.run, output_format)
    sys.exit(0 if saved and collected.clean else 1)
