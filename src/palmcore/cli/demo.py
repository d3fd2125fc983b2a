"""``palmcore demo``."""

from collections import defaultdict
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

import click

from palmcore import Gallery, _ext, extract
from palmcore.cli.output import NO_MATCH, echo, echo_json, json_option, progress
from palmcore.gallery.decisions import IDENTIFY_RATE, threshold
from palmcore.synthetic import hand

Result = TypeVar("Result")

NAMES = ["ana", "ben", "chen", "dara", "emil", "farah"]
# How each person turns up the second time.
VISITS: list[tuple[str, dict[str, Any]]] = [
    ("as enrolled", {}),
    ("upside down", {"rotation": 170}),
    ("too close", {"scale": 1.4}),
    ("ring and sleeve", {"ring": True, "sleeve": True}),
    ("colour, white wall", {"band": "colour", "background": "light"}),
    ("uneven light, noise", {"lighting": 2, "noise": 5}),
]


@click.command("demo")
@json_option
def command(as_json: bool) -> None:
    """Enrol synthetic hands, identify new captures of them, and turn a stranger away."""
    seconds: dict[str, list[float]] = defaultdict(list)

    def timed(step: str, function: Callable[..., Result], *arguments: Any) -> Result:
        start = perf_counter()
        result = function(*arguments)
        seconds[step].append(perf_counter() - start)
        return result

    visitors = [*zip([*NAMES, None], [*VISITS, ("never enrolled", {})], strict=True)]
    results = []
    with Gallery() as gallery:
        for person, name in enumerate(progress(NAMES, "Enrolling")):
            timed("enroll", gallery.enroll, name, timed("extract", extract, hand(person).image))
        for person, (truth, (how, pose)) in enumerate(progress(visitors, "Identifying")):
            probe = timed("extract", extract, hand(person, 1, **pose).image)
            ranking = timed("identify", gallery.search, probe, 1)
            match = ranking.match()
            found = match.identity if match else None
            results.append(
                {"truth": truth, "capture": how, "identity": found, "score": ranking[0].score}
            )
    needed = threshold(IDENTIFY_RATE, len(NAMES))
    times = {step: 1000 * median(each) for step, each in seconds.items()}

    if as_json:
        echo_json({"threshold": needed, "results": results, "milliseconds": times})
    else:
        echo(f"Enrolled {len(NAMES)} synthetic hands. A match needs a score of {needed:.1f},")
        echo(f"which a stranger reaches at most 1 time in {1 / IDENTIFY_RATE:,.0f}.")
        echo()
        row = "{:<10}{:<22}{:<13}{:>6}".format
        echo(row("Hand", "New capture", "Answer", "Score"))
        for each in results:
            answer, score = each["identity"] or "turned away", f"{each['score']:.1f}"
            echo(row(each["truth"] or "stranger", each["capture"], answer, score))
        echo()
        steps = ", ".join(f"{step} {time:.2f} ms" for step, time in times.items())
        echo(f"Median times on 640x480 images, one thread, {_ext.LEVEL}: {steps}")
    if any(each["identity"] != each["truth"] for each in results):
        raise SystemExit(NO_MATCH)
