"""From the captures named on a command line to templates."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import palmcore
from palmcore._parallel import ordered_map
from palmcore.cli.output import complain, progress
from palmcore.errors import PalmcoreError, attempt
from palmcore.io.depth import SCAN_SUFFIXES, means_scan
from palmcore.io.images import IMAGE_SUFFIXES
from palmcore.template import Template

if TYPE_CHECKING:
    from distributed import Client

SUFFIXES = (*IMAGE_SUFFIXES, *SCAN_SUFFIXES)
HELP = "A CAPTURE is a photo, a 3-D scan, or several bands of one shot: 850=a.jpg,460=b.jpg."


@dataclass(frozen=True)
class Reader:
    """How to read captures."""

    cropped: bool
    scan: bool | None
    pixel_mm: float | None
    unit_mm: float | None
    values: str | None

    @property
    def scan_options(self) -> dict[str, Any]:
        """The keywords for `extract_depth` that were given."""
        given = {name: getattr(self, name) for name in ("pixel_mm", "unit_mm", "values")}
        return {name: value for name, value in given.items() if value is not None}

    def source(self, capture: str, folder: str = "") -> str | dict[str, str]:
        """A capture's file, or each of its bands' files."""
        path = os.path.join(folder, capture)
        return path if os.path.exists(path) else _bands(capture, folder) or path

    def template(self, capture: str, folder: str = "") -> Template:
        source = self.source(capture, folder)
        if isinstance(source, str) and means_scan(source, self.scan, self.scan_options):
            return palmcore.extract_depth(source, **self.scan_options)
        return palmcore.extract(source, cropped=self.cropped)

    def one(self, capture: str) -> Template:
        result = attempt(self.template, capture)
        if isinstance(result, PalmcoreError):
            raise PalmcoreError(_blame(capture, result)) from result
        _advise(capture, result)
        return result

    def many(
        self, captures: Sequence[str], workers: int, client: "Client | None"
    ) -> Iterator[tuple[str, Template | PalmcoreError]]:
        """Each capture with its template, or with its error, which has then been reported."""
        if client:
            from palmcore import cluster

            here = functools.partial(attempt, self.template, folder=os.getcwd())
            results = cluster.ordered_map(client, here, captures)
        else:
            results = ordered_map(functools.partial(attempt, self.template), captures, workers)
        shown = progress(results, "Reading palms", len(captures))
        for capture, result in zip(captures, shown, strict=True):
            if isinstance(result, PalmcoreError):
                complain(_blame(capture, result))
            else:
                _advise(capture, result)
            yield capture, result


def reader_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of a Reader to a command, which gets them as ``reader``."""
    length = click.FloatRange(0, min_open=True)

    @click.option("--cropped", is_flag=True, help="The captures are palm regions already.")
    @click.option(
        "--scan/--photo", default=None, help="What the files hold.  [default: told from each file]"
    )
    @click.option("--pixel-mm", type=length, metavar="MM", help="A scan's spacing of pixels.")
    @click.option("--unit-mm", type=length, metavar="MM", help="A scan's unit of depth.")
    @click.option(
        "--values",
        type=click.Choice(["heights", "distances"]),
        help="What a scan measures.  [default: told from the surface]",
    )
    @functools.wraps(command)
    def with_reader(**options: Any) -> None:
        reader = Reader(*(options.pop(field.name) for field in fields(Reader)))
        command(reader=reader, **options)

    return with_reader


def expand(arguments: Sequence[str]) -> list[str]:
    """The captures meant, with each folder replaced by the images and scans under it."""
    return [
        capture
        for argument in arguments
        for capture in (_files(argument) if os.path.isdir(argument) else [argument])
    ]


def failure(capture: str, error: PalmcoreError) -> dict[str, Any]:
    """A refused capture, for JSON."""
    return {"capture": capture, "error": str(error), "reason": getattr(error, "reason", None)}


def _files(top: str) -> list[str]:
    def fail(error: OSError) -> None:
        raise error

    found = []
    for folder, subfolders, names in os.walk(top, onerror=fail, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        if any(map(Path(folder).samefile, Path(os.path.abspath(folder)).parents)):
            raise PalmcoreError(f"{folder} links to a folder that contains it")
        found += [
            os.path.join(folder, name)
            for name in sorted(names)
            if name.lower().endswith(SUFFIXES) and not name.startswith(".")
        ]
    if not found:
        raise PalmcoreError(f"there are no images or scans under {top}")
    return found


def _bands(capture: str, folder: str) -> dict[str, str] | None:
    parts = [part.partition("=") for part in capture.split(",")]
    if not all(band and path and os.sep not in band for band, _, path in parts):
        return None
    bands = {band: os.path.join(folder, os.path.expanduser(path)) for band, _, path in parts}
    if len(bands) < len(parts):
        raise PalmcoreError("a band is named twice")
    return bands


def _advise(capture: str, template: Template) -> None:
    if not template.bands:
        complain(f"{capture}: the scan shows no creases; shape alone ranks, but never matches")
    elif reasons := template.quality.reasons:
        complain(f"{capture}: a poor capture, which may fail to match ({', '.join(reasons)})")


def _blame(capture: str, error: PalmcoreError) -> str:
    message = re.sub(r" (pixel|unit)_mm\b", r" --\1-mm", str(error))
    return message if capture in message else f"{capture}: {message}"
