"""The default extractor and matcher. The races on real palms need PALMCORE_DATA."""

import io

import cv2
import faiss
import numpy as np
import psutil
import pytest
from PIL import Image

import palmcore
from bench.million import distractors, palm
from palmcore.synthetic import hand, palm_crop


def jpeg(image, quality=90):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def decode(data):
    Image.open(io.BytesIO(data)).load()


def gallery_of(templates):
    gallery = palmcore.Gallery()
    gallery.enroll_many((str(n), each) for n, each in enumerate(templates))
    return gallery


@pytest.fixture(scope="module")
def tongji(real_data):
    paths = sorted((real_data / "tongji-roi").rglob("*.bmp"))
    return list(palmcore.extract_many(paths, cropped=True))


@pytest.fixture(scope="module")
def photos(real_data):
    return [path.read_bytes() for path in sorted((real_data / "casia-ms/images").iterdir())[::181]]


def rigid_peer(count):
    """The plainest line-code matcher's counts alone: 289 shifts of 3,072 bits."""
    rng = np.random.default_rng(0)
    index = faiss.IndexBinaryFlat(3072)
    index.add(rng.integers(0, 256, (count, 384), np.uint8))
    queries = rng.integers(0, 256, (289, 384), np.uint8)
    return {"faiss `IndexBinaryFlat`, rigid counts only": lambda: index.search(queries, 1)}


def test_exact_search(race, tongji):
    gallery, probes = gallery_of(tongji[:4000]), tongji[6000:10000:400]
    peers = {name: lambda f=f: [f() for _ in probes] for name, f in rigid_peer(4000).items()}
    job = "`Gallery.search`, 10 probes, 4,000 Tongji templates"
    race(job, lambda: [gallery.search(probe) for probe in probes], peers, target=6, budget=3)


@pytest.mark.parametrize("count", [1, 100, 40_000])
def test_compare_all(race, count):
    references, probes = list(distractors(count)), [palm(0, 1)]
    job = f"`compare_all`, 1 probe, {count:,} synthetic"
    race(job, lambda: palmcore.compare_all(probes, references), rigid_peer(count))


def test_indexed_search(race, tongji):
    gallery, probes = gallery_of(tongji), tongji[::1200]
    race(
        "`Gallery.search`, 10 probes, 12,000 Tongji templates, 2% penetration",
        lambda: [gallery.search(probe, penetration=0.02) for probe in probes],
        {"exact search": lambda: [gallery.search(probe) for probe in probes]},
        target=8,
    )


@pytest.mark.parametrize(("kind", "person"), [("one palm", 0), ("different palms", 1)])
def test_compare(race, kind, person):
    probe, reference = palm(0, 1), palm(person)
    race(f"`compare`, {kind}", lambda: palmcore.compare(probe, reference), rigid_peer(1))


def test_photo(race, photos):
    race(
        f"`extract`, {len(photos)} CASIA JPEGs of 768×576",
        lambda: [palmcore.extract(photo) for photo in photos],
        {"Pillow, decoding only": lambda: [decode(photo) for photo in photos]},
        target=1 / 5,
        budget=3,
    )


@pytest.mark.parametrize(("size", "target"), [((4000, 3000), 1 / 1.5), ((8000, 6000), None)])
def test_phone_photo(race, size, target):
    image = np.asarray(Image.fromarray(hand(0, band="colour").image).resize(size))
    grain = np.random.default_rng(0).integers(0, 5, (size[1], size[0], 1), np.uint8)
    data = jpeg(Image.fromarray(np.minimum(image, 250) + grain))
    job = f"`extract`, synthetic JPEG of {size[0] * size[1] // 10**6} megapixels"
    race(
        job, lambda: palmcore.extract(data), {"Pillow, decoding only": lambda: decode(data)}, target
    )


def test_crop(race):
    cv2.setNumThreads(1)
    crop = palm_crop(0, 0)
    levels = crop.astype(np.float32)
    filters = [
        cv2.getGaborKernel((17, 17), 2.4, angle, 10, 0.6, 0, cv2.CV_32F)
        for angle in np.radians([0, 30, 60])
    ]
    peer = {"three OpenCV `filter2D` calls": lambda: [cv2.filter2D(levels, -1, f) for f in filters]}
    race("`extract`, 128×128 crop", lambda: palmcore.extract(crop, cropped=True), peer, target=2)


def test_refusal(race):
    noise = np.random.default_rng(0).integers(0, 256, (576, 768), np.uint8)
    race("`extract`, refusing 768×576 noise", lambda: next(palmcore.extract_many([noise])))


def test_two_workers(race, photos):
    race(
        f"`extract_many`, {5 * len(photos)} CASIA JPEGs, two workers",
        lambda: list(palmcore.extract_many(photos * 5, workers=2)),
        {"one worker": lambda: list(palmcore.extract_many(photos * 5))},
        target=1.7,
    )


def test_memory_is_flat():
    crop, photo, reference = palm_crop(0, 1), jpeg(Image.fromarray(hand(0).image)), palm(0)

    def work(rounds):
        for n in range(rounds):
            probe = palmcore.extract(crop, cropped=True) if n % 50 else palmcore.extract(photo)
            palmcore.compare(probe, reference)
        return psutil.Process().memory_info().rss

    before = work(2_000)
    assert work(100_000) - before < 2**20
