"""The 3-D kernels against their peers, on synthetic scans."""

import cv2
import faiss
import numpy as np
import pytest

from palmcore import depth, extract_depth
from palmcore.matching import DiceIndex, shifted_dice, star_shifts
from palmcore.methods import GlobalShape
from palmcore.synthetic import scan

FRAME = scan(3)
REGION = depth.find_region(FRAME)
RELIEF, DEEPEST = depth.relief_of(REGION)
DISK = (np.hypot(*np.mgrid[-5:6, -5:6]) <= 5).astype(np.uint8)
SEARCHED = np.zeros((200, 200), np.uint8)
SEARCHED[40:160, 64:190] = 1
SEARCHED[:65, :99] = SEARCHED[134:, :99] = 0
ANGLES = np.arange(32) * np.pi / 16
RAYS = np.stack([-np.sin(ANGLES), np.cos(ANGLES)])[:, :, None] * np.arange(283)
SHIFTS = star_shifts().tolist()


def codes(count, density=0.24):
    """Scattered bits at a high density: a sliced count's time grows with the probe's set bits."""
    return np.random.default_rng(count).random((count, 128, 128), np.float32) < density


def packed_shifts(probe):
    padded = np.zeros((144, 144), bool)
    padded[8:-8, 8:-8] = probe
    columns = {dx: np.packbits(padded[:, 8 - dx : 136 - dx], axis=1) for dx in range(-8, 9, 2)}
    return np.array([columns[dx][8 - dy : 136 - dy] for dy, dx in SHIFTS]).reshape(33, -1)


def numpy_dice(probe, reference):
    moved, held = packed_shifts(probe).view(np.uint64), np.packbits(reference).view(np.uint64)
    shared = np.bitwise_count(moved & held).sum(axis=1, dtype=np.uint16)
    areas = np.bitwise_count(moved).sum(axis=1, dtype=np.uint16)
    return (2 * shared / (areas + np.bitwise_count(held).sum())).max()


def opencv_mask(heights):
    dx, dy = (cv2.Sobel(heights, cv2.CV_32F, *way, ksize=1, scale=0.5) for way in ((1, 0), (0, 1)))
    noisy = (cv2.magnitude(dx, dy) > 1) | np.isnan(heights)
    return cv2.dilate(noisy.view(np.uint8), DISK) == 0


def opencv_levels(relief, deepest):
    heights = relief[deepest] * np.arange(7, -1, -1, dtype=np.float32) / 8
    parts = cv2.connectedComponents((relief >= heights[0]).view(np.uint8), connectivity=8)[1]
    levels = np.empty((8, *relief.shape), bool)
    levels[0] = parts == parts[deepest]
    for k in range(1, 8):
        outside = (~levels[k - 1]).view(np.uint8)
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        levels[k] = (relief >= heights[k]) & (distance <= 32 - 3 * k)
    return levels


def opencv_features(frame):
    heights = cv2.resize(frame[68:468, 234:634], (200, 200), interpolation=cv2.INTER_AREA)
    valid = opencv_mask(heights)
    relief = np.where(valid, heights[64:136, 5:35][valid[64:136, 5:35]].mean() - heights, -1)
    deepest = cv2.minMaxLoc(relief, SEARCHED)[3][::-1]
    levels = opencv_levels(relief, deepest)
    moments = cv2.moments(levels[0].view(np.uint8), True)
    centre = np.array([moments["m01"], moments["m10"]]) / moments["m00"]
    rows, columns = np.rint(centre[:, None, None] + RAYS).astype(int)
    seen = (rows >= 0) & (rows < 200) & (columns >= 0) & (columns < 200)
    inside = levels.reshape(8, -1).take(rows * 200 + columns, axis=1, mode="clip") & seen
    lengths = 282.5 - inside[:, :, ::-1].argmax(axis=2)
    return np.r_[relief[deepest], [np.count_nonzero(level) for level in levels], lengths.ravel()]


@pytest.fixture(autouse=True)
def one_thread():
    cv2.setNumThreads(1)
    faiss.omp_set_num_threads(1)


@pytest.mark.parametrize(("count", "target"), [(400, 4), (4000, 10), (40_000, None)])
def test_dice_index(race, count, target):
    batch, probe = codes(min(count, 4000)), codes(1)[0]
    index, peer = DiceIndex(batch[:0]), faiss.IndexBinaryFlat(128 * 128)
    while len(index) < count:
        index.add(batch)
        peer.add(np.packbits(batch).reshape(len(batch), -1))
    assert index.scores(probe)[-1] == numpy_dice(probe, batch[-1])
    queries = packed_shifts(probe)  # The peer is given these free, and finds only the nearest.
    peers = {"faiss IndexBinaryFlat": lambda: peer.search(queries, 1)}
    race(f"DiceIndex.scores, {count:,} references", lambda: index.scores(probe), peers, target)


def test_dice_pair(race):
    a, b = codes(2)
    assert shifted_dice(a, b) == numpy_dice(a, b)
    peers = {"NumPy bitwise_count": lambda: numpy_dice(a, b)}
    race("shifted_dice, one pair", lambda: shifted_dice(a, b), peers, 10, budget=0.5)


def test_grow_levels(race):
    assert np.mean(depth.grow_levels(RELIEF, DEEPEST) != opencv_levels(RELIEF, DEEPEST)) < 1e-4
    peers = {"OpenCV distanceTransform": lambda: opencv_levels(RELIEF, DEEPEST)}
    race("grow_levels, 200×200", lambda: depth.grow_levels(RELIEF, DEEPEST), peers, 25, budget=0.5)


def test_gradient_mask(race):
    heights = REGION.heights
    assert np.mean(depth.gradient_mask(heights, 1.0) != opencv_mask(heights)) < 0.01
    peers = {"OpenCV": lambda: opencv_mask(heights)}
    race("gradient_mask, 200×200", lambda: depth.gradient_mask(heights, 1.0), peers, 4, budget=0.5)


def test_global_features(race):
    assert np.median(np.abs(depth.global_features(FRAME) - opencv_features(FRAME))) < 1
    peers = {"NumPy and OpenCV": lambda: opencv_features(FRAME)}
    race("576×768 scan to 265 features", lambda: depth.global_features(FRAME), peers, 15)


def test_curvature_code(race):
    race("curvature_code of a region", lambda: depth.curvature_code(REGION), budget=0.2)


def test_extract_depth(race):
    race("extract_depth, 576×768 scan", lambda: extract_depth(FRAME), budget=0.2)
    hand = scan(3, view="hand")
    race("extract_depth, whole hand", lambda: extract_depth(hand, pixel_mm=0.5), budget=0.2)


def test_scan_to_identity(race):
    method = GlobalShape()
    features = [
        method.extract(scan(palm, sample, view="region"))
        for palm in range(400)
        for sample in (0, 1)
    ]
    method.fit(features, np.repeat(range(400), 2)).enroll(features[::2], range(400))
    probe = scan(3, 10)
    for method.scheme in ("ranksvm", "coarse", "exhaustive"):
        job = f"GlobalShape, 576×768 scan to one of 400 palms, {method.scheme}"
        assert race(job, lambda: method.identify(probe), budget=0.2).seconds < 0.002
    assert method.identify(probe).palm == 3
