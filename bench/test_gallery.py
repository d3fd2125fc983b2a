"""What the gallery costs, as users call it."""

from itertools import count

import pytest

from bench.million import distractors, palm
from palmcore import Gallery


@pytest.fixture(scope="module", params=[100, 10_000])
def gallery(request, tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("gallery") / "palms.db") as gallery:
        gallery.enroll("mate", palm(0))
        gallery.enroll_many((str(i), each) for i, each in enumerate(distractors(request.param - 1)))
        yield gallery


def test_identify(race, gallery):
    probe = palm(0, 1)
    assert gallery.identify(probe).identity == "mate"
    job = f"Gallery.identify, {len(gallery):,} synthetic templates"
    race(job, lambda: gallery.identify(probe), budget=0.3)
    race(f"{job}, 2% penetration", lambda: gallery.identify(probe, penetration=0.02), budget=0.3)


def test_verify(race, gallery):
    probe = palm(0, 1)
    job = f"Gallery.verify, {len(gallery):,} synthetic templates"
    race(job, lambda: gallery.verify("mate", probe), budget=0.3)


def test_enroll(race, gallery):
    template, names = palm(1), map("new {}".format, count())
    job = f"Gallery.enroll, synced to disk, {len(gallery):,} synthetic templates"
    race(job, lambda: gallery.enroll(next(names), template), budget=0.3)
