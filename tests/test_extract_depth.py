import numpy as np
import pytest

from palmcore import (
    CaptureError,
    Gallery,
    PalmcoreError,
    compare,
    compare_all,
    extract,
    extract_depth,
)
from palmcore.synthetic import palm_crop, scan


def templates(sample, **options):
    return [extract_depth(scan(palm, sample, view="region", **options)) for palm in range(8)]


def coarse(palm, sample):
    return extract_depth(scan(palm, sample, view="hand", pixel_mm=1.2), pixel_mm=1.2)


def test_creases_tell_palms_apart():
    scores = compare_all(templates(10), templates(0))
    assert scores.diagonal().min() > 60
    assert scores[~np.eye(8, dtype=bool)].max() < 40


def test_a_palm_matches_across_kinds_of_scan():
    framed = extract_depth(scan(0))
    whole = extract_depth(500 - scan(0, 10, view="hand", rotation=15, tilt=20), pixel_mm=0.5)
    assert (framed.kind, framed.bands) == ("depth", ("",))
    assert compare(whole, framed) > 60


def test_public_crops_match_by_creases():
    a, b, other = (
        extract_depth(scan(*seeds, view="region")[36:164, 36:164].tobytes())
        for seeds in ((0, 0), (0, 10), (1, 0))
    )
    assert compare(a, b) > 40 > compare(a, other)
    with pytest.raises(CaptureError, match="flat"):
        extract_depth(np.ones((128, 128)))


def test_shape_alone_ranks_but_is_never_accepted():
    with Gallery() as gallery:
        gallery.enroll_many((str(palm), each) for palm, each in enumerate(templates(0)))
        probes = [coarse(palm, 1) for palm in range(8)]
        best = [gallery.search(probe, top=1)[0].identity for probe in probes]
        assert sum(name == str(palm) for palm, name in enumerate(best)) >= 6
        assert probes[0].bands == ()
        assert gallery.identify(probes[0]) is None
    assert compare(probes[0], probes[0]) == 10


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_fine_scan_without_creases_is_shape_only(noise):
    assert {each.bands for each in templates(0, creases=[[0]], noise=noise)} == {()}


def test_a_scan_and_a_photo_do_not_compare():
    with pytest.raises(PalmcoreError, match="scan cannot be compared with an image"):
        compare(templates(0)[0], extract(palm_crop(0), cropped=True))
