"""The commands that look after a gallery."""

from pathlib import Path

import click

from palmcore._words import counted
from palmcore.cli.options import gallery_argument
from palmcore.cli.output import echo_json, echo_rows, json_option, report, workers_option
from palmcore.errors import PalmcoreError
from palmcore.gallery import Gallery, exchange
from palmcore.gallery.index import parse
from palmcore.matching import Calibration
from palmcore.template import Template


@click.command("list")
@gallery_argument
@json_option
def list_command(path: Path, as_json: bool) -> None:
    """List the identities in GALLERY, and how many templates each has."""
    with Gallery(path, create=False) as gallery:
        counts = gallery.counts()
    if as_json:
        echo_json([{"identity": name, "templates": count} for name, count in counts.items()])
    else:
        echo_rows(counts.items())


@click.command("remove")
@gallery_argument
@click.argument("identities", metavar="IDENTITY...", nargs=-1, required=True)
@json_option
def remove_command(path: Path, identities: tuple[str, ...], as_json: bool) -> None:
    """Erase each IDENTITY from GALLERY. If one is not enrolled, nothing is erased."""
    with Gallery(path, create=False) as gallery:
        count = gallery.remove(*identities)
    report(as_json, f"removed {counted(count, 'template')}", removed=count)


@click.command("calibrate")
@gallery_argument
@click.argument("file", type=click.Path(path_type=Path))
@workers_option
@json_option
def calibrate_command(path: Path, file: Path, workers: int, as_json: bool) -> None:
    """Refit scores to the captures in GALLERY, and write a new FILE for --calibration.

    It takes about 200 templates, and no palm may be enrolled under two identities.
    """
    if file.exists():
        raise PalmcoreError(f"{file} exists already")
    with Gallery(path, create=False) as gallery:
        pairs = list(gallery.items())
    fitted = Calibration.fit([each for _, each in pairs], [name for name, _ in pairs], workers)
    with file.open("xb") as output:
        output.write(fitted.to_bytes())
    report(as_json, f"calibrated on {counted(len(pairs), 'template')}", templates=len(pairs))


@click.command("export")
@gallery_argument
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def export_command(path: Path, file: Path, as_json: bool) -> None:
    """Write the templates of GALLERY to a new FILE of JSON lines."""
    with Gallery(path, create=False) as gallery:
        count = gallery.export_to(file)
    report(as_json, f"exported {counted(count, 'template')}", exported=count)


@click.command("import")
@gallery_argument
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def import_command(path: Path, file: Path, as_json: bool) -> None:
    """Add the templates in an exported FILE to GALLERY, creating it if need be."""
    _add(path, [(name, parse(name, template)) for name, template in exchange.read(file)], as_json)


@click.command("merge")
@gallery_argument
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=click.Path(exists=True))
@json_option
def merge_command(path: Path, others: tuple[str, ...], as_json: bool) -> None:
    """Add the templates of each OTHER gallery to GALLERY, creating it if need be.

    Identities of the same name become one.
    """
    pairs: list[tuple[str, Template]] = []
    for other in others:
        with Gallery(other, create=False) as gallery:
            pairs += gallery.items()
    _add(path, pairs, as_json)


def _add(path: Path, pairs: list[tuple[str, Template]], as_json: bool) -> None:
    """The pairs are read already, so that a bad source leaves no new gallery behind."""
    with Gallery(path) as gallery:
        count = gallery.enroll_many(pairs)
    report(as_json, f"added {counted(count, 'template')}", added=count)
