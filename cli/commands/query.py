"""`benchive query`"""

from typing import Any

import click

from benchive.cli.options import archive_option, format_option, key_values, open_archive

_MANY = 200
_FOR_SCRIPTS = ("revision", "runs", "run_id")
_IN_UNIT = {"median": None, "cpu_value": None, "compute_roof": None, "memory_roof": "B/s"}


@click.command("query")
@click.argument("name", required=False)
@click.argument("selector", required=False)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=key_values,
    help="Set one of the query's parameters, or keep only results with this column or param.",
)
@click.option(
    "--engine",
    type=click.Choice(["duckdb", "spark"]),
    default="duckdb",
    help="Spark runs cross-vendor, cross-driver and outliers.",
)
@click.option("--master", default="local[*]", show_default=True, help="Spark's master URL.")
@click.option("--sql", "show_sql", is_flag=True, help="Print the query instead of running it.")
@format_option
@archive_option
def command(
    name: str | None,
    selector: str | None,
    settings: dict[str, str],
    engine: str,
    master: str,
    show_sql: bool,
    output_format: str,
    archive_path: str | None,
) -> None:
    """Answer a common question. With no NAME, list the questions.

    \b
    Examples:
      benchive query cross-vendor --set benchmark=memory.triad --set dtype=f64
      benchive query simd-speedup latest
      benchive query outliers tag.rack=3 --set threshold=0.1
    """
    from benchive.cli.output import print_rows, remark
    from benchive.queries import named, spark

    if name is None:
        listed = [
            {"name": each.name, "answers": each.question, "parameters": _defaults(each.parameters)}
            for each in named.named_queries().values()
        ]
        print_rows(listed, output_format)
    elif show_sql:
        click.echo(named.named_query(name).sql, nl=False)
    else:
        notes = named.named_query(name).notes
        asked = open_archive(archive_path), name, selector, settings
        rows = (
            spark.query(spark.session(master), *asked) if engine == "spark" else named.query(*asked)
        )
        if not rows:
            remark(f"Nothing was found. {notes}")
        elif len(rows) > _MANY and output_format == "table":
            remark(f"{len(rows):,} rows. Narrow them with a selector, or --set benchmark=NAME.")
        print_rows(
            _for_people(rows) if output_format in ("table", "markdown") else rows, output_format
        )


def _defaults(parameters: Any) -> dict[str, float]:
    return {key: parameter.default for key, parameter in parameters.items()}


def _for_people(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Figures are scaled and rounded, and columns that tell nothing are left out."""
    from benchive.schema import units

    def cell(row: dict[str, Any], name: str) -> Any:
        value = row[name]
        if isinstance(value, float) and name in _IN_UNIT:
            return units.display(value, _IN_UNIT[name] or row["unit"])
        return (
            float(f"{value:.3g}")
            if isinstance(value, float) and name not in ("value", "peak")
            else value
        )

    hidden = set(_FOR_SCRIPTS)
    if len({row.get("revision") for row in rows} - {None}) > 1:
        hidden.remove("revision")
    if all(row["source"] == "benchive" for row in rows):
        hidden.add("source")
    names = [
        n for n in (rows[0] if rows else ()) if n not in hidden and any(row[n] for row in rows)
    ]
    return [{name: cell(row, name) for name in names} for row in rows]
