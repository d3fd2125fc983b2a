"""``palmcore compare``."""

import click

from palmcore import compare
from palmcore.cli import captures, options
from palmcore.cli.output import decide, json_option
from palmcore.gallery.decisions import VERIFY_RATE, threshold
from palmcore.matching import Calibration


@click.command("compare", epilog=captures.HELP)
@click.argument("probe", metavar="CAPTURE")
@click.argument("reference", metavar="CAPTURE")
@options.rate_option(VERIFY_RATE, "How often two different palms may match.")
@options.calibration_option
@captures.reader_options
@json_option
def command(
    probe: str,
    reference: str,
    rate: float,
    calibration: Calibration | None,
    reader: captures.Reader,
    as_json: bool,
) -> None:
    """Say whether two captures show one palm.

    The score is -10 log10 of the false-match rate: 40 is 1 in 10,000.
    """
    score, needed = compare(reader.one(probe), reader.one(reference)), threshold(rate)
    score = float(calibration(score)) if calibration else score
    decide(as_json, score >= needed, score, needed)
