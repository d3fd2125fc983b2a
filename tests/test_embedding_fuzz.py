"""Seeded damage to every stored format: each file gives a result or a PalmcoreError.

PALMCORE_FUZZ multiplies the number of cases. .ci/sanitize raises it, under AddressSanitizer.
"""

import io
import json
import os
import struct
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import palmcore
from palmcore import PalmcoreError, Template, matching, methods, synthetic
from palmcore.methods import _store
from tests.test_embedding_api import OK, compare, level, templates  # noqa: F401

EFFORT = int(os.environ.get("PALMCORE_FUZZ", "1"))
EXTREMES = [b"\0", b"\1", b"\x7f", b"\x80", b"\xff", b"\x77", b"\x88", b"\x99", b"9", b"-"]
ODD_VALUES = [None, True, -1, 0, 1, 3, 0.5, -1e30, 10**30, float("nan"), "", "x", [], [1, 2], {}]

# Pillow warns of damaged metadata, and NumPy of what overflows in a forged model.
pytestmark = pytest.mark.filterwarnings("ignore")


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        # Headers and trailers decide the most, so they are hit the most.
        at = rng.integers(min(rng.choice([32, 256, *[len(data)] * 2]), len(data)) + 1)
        at = len(data) - at if rng.random() < 0.2 else at
        length = rng.choice([1, 1, 1, 2, 4, 64, 2048])
        length = min(length, len(data) - at)
        match rng.integers(10):
            case 0:
                del data[at : at + length]
            case 1:
                data[at:at] = data[at : at + length]
            case 2 | 3 | 4 | 5:
                data[at : at + length] = EXTREMES[rng.integers(len(EXTREMES))] * length
            case _:
                data[at : at + length] = rng.bytes(length)
    return bytes(data)


def test_templates(templates, level):  # noqa: F811
    rng, read = np.random.default_rng(0), 0
    for case in range(400 * EFFORT):
        good = templates[case % len(templates)]
        data = mutated(good.to_bytes(), rng)
        if case % 5:  # A forger repairs the checksum.
            data = data[:-4] + struct.pack("<I", zlib.crc32(data[:-4]))
        status, score = compare(data, data)
        try:
            forged = Template.from_bytes(data)
        except PalmcoreError:
            assert status != OK
            continue
        read += 1
        assert case % 5 or forged == good
        assert (status, score) == (OK, palmcore.compare(forged, forged))
        assert 0 <= forged.quality.value <= 100
        references = matching.References([forged, good])
        assert references.shortlist(forged, 1).shape == (1,)
        with suppress(PalmcoreError):  # A changed kind or name may leave nothing in common.
            scores = palmcore.compare_all([forged, good], [forged, good])
            assert np.isfinite(scores).all()
            assert scores[1, 0] == compare(good.to_bytes(), data)[1]
            matching.explain(forged, good)
    assert 100 * EFFORT < read < 300 * EFFORT


def scan_file(kind):
    heights = synthetic.scan(0, view="region")
    counts = np.nan_to_num(1000 * (heights - np.nanmin(heights)) + 1).astype(np.uint16)
    file = io.BytesIO()
    if kind == "npy":
        np.save(file, heights)
    elif kind == "dat":
        file.write(heights.astype("<f8").tobytes())
    elif kind == "crop.dat":
        file.write(heights[36:164, 36:164].astype("<f4").tobytes())
    elif kind == "zonly":
        file.write(synthetic.scan(0).astype("<f4").tobytes())
    elif kind == "png":
        Image.fromarray(counts).save(file, "PNG")
    elif kind.endswith("tiff"):
        Image.fromarray(heights).save(file, "TIFF", compression="tiff_lzw" * (kind != "tiff"))
    else:
        trimesh = pytest.importorskip("trimesh")
        hand = synthetic.scan(0, view="hand")[::6, ::6]
        y, x = np.indices(hand.shape)
        first = (y * hand.shape[1] + x)[:-1, :-1].reshape(-1, 1, 1)
        steps = np.array([[0, 1, hand.shape[1]], [1, hand.shape[1] + 1, hand.shape[1]]])
        vertices = np.stack([3 * x, -3 * y, hand], axis=-1).reshape(-1, 3)
        faces = (first + steps).reshape(-1, 3)
        faces = faces[np.isfinite(vertices[faces]).all(axis=(1, 2))]
        trimesh.Trimesh(np.nan_to_num(vertices), faces).export(file, kind)
    return file.getvalue()


@pytest.mark.parametrize(
    "kind", ["npy", "dat", "crop.dat", "zonly", "png", "tiff", "lzw.tiff", "ply", "obj", "stl"]
)
def test_scans(kind, tmp_path):
    rng, path, good = np.random.default_rng(1), tmp_path / f"scan.{kind}", scan_file(kind)
    options = {"unit_mm": 0.001} if kind == "png" else {}
    path.write_bytes(good)
    intact = palmcore.extract_depth(path, **options)
    for _ in range(4 * EFFORT):
        path.write_bytes(mutated(good, rng))
        with suppress(PalmcoreError):
            template = palmcore.extract_depth(path, **options)
            assert np.isfinite(palmcore.compare(template, intact))


def forged_model(good, rng):
    """The archive rebuilt with valid checksums, around one changed or missing member."""
    with zipfile.ZipFile(io.BytesIO(good)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([*members, *["palmcore.json"] * 2])
    if rng.random() < 0.3:
        members[name] = mutated(members[name], rng)
    elif rng.random() < 0.1:
        del members[name]
    elif name == "palmcore.json":
        header = json.loads(members[name])
        parameter = rng.choice(list(header["parameters"]))
        header["parameters"][parameter] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        members[name] = json.dumps(header)
    else:
        array = np.atleast_1d(np.load(io.BytesIO(members[name])))
        changes = [
            array[:0], array[1:], array[..., 1:], array.T, array.ravel(), array[None], array[0],
            np.zeros_like(array), np.full(array.shape, np.nan), np.full(array.shape, "x"),
        ]  # fmt: skip
        np.save(member := io.BytesIO(), changes[rng.integers(len(changes))])
        members[name] = member.getvalue()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def fuzz_model(path, use, cases):
    rng, good, used = np.random.default_rng(2), path.read_bytes(), 0
    for case in range(cases):
        path.write_bytes(forged_model(good, rng) if case % 4 else mutated(good, rng))
        with suppress(PalmcoreError):
            use(path)
            used += 1
    assert 0 < used < cases


def test_global_shape_models(tmp_path):
    scans = [synthetic.scan(palm, n, view="region") for palm in range(4) for n in range(2)]
    model = methods.GlobalShape(n_rays=4, n_levels=2).fit(scans, np.repeat(list("abcd"), 2))
    model.enroll(scans[::2], list("abcd")).save(path := tmp_path / "model")

    def use(path):
        loaded = methods.GlobalShape.load(path)
        loaded.compare([loaded.extract(scans[1])])

    fuzz_model(path, use, 40 * EFFORT)


def test_pipeline_models(tmp_path):
    crops = np.array([synthetic.palm_crop(person) for person in range(3)])
    methods.save_pipeline(methods.kpca_radon().fit(crops, list("abc")), path := tmp_path / "model")
    fuzz_model(path, lambda path: methods.load_pipeline(path).predict(crops[:1]), 12 * EFFORT)


def test_calibrations():
    rng, read = np.random.default_rng(3), 0
    good = matching.Calibration((0.0, 10.0, 30.0), (0.0, 8.0, 25.0)).to_bytes()
    for _ in range(400 * EFFORT):
        with suppress(PalmcoreError):
            calibration = matching.Calibration.from_bytes(mutated(good, rng))
            assert calibration(40.0) >= calibration(20.0)
            read += 1
    assert read


def test_a_model_cannot_name_a_cache_folder(tmp_path):
    """scikit-learn would write pickles there, and load those that it found."""
    crops = np.array([synthetic.palm_crop(person) for person in range(2)])
    methods.save_pipeline(methods.kpca_radon().fit(crops, list("ab")), path := tmp_path / "model")
    with _store.load(path, "kpca-radon", 1) as (parameters, arrays, _):
        parameters["match__features__kpca__memory"] = str(tmp_path / "cache")
    _store.save(path, "kpca-radon", 1, parameters, arrays)
    assert methods.load_pipeline(path).predict(crops).tolist() == ["a", "b"]
    assert not (tmp_path / "cache").exists()
