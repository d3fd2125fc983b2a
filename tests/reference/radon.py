import numpy as np
from scipy.ndimage import map_coordinates


def radon(image, angles):
    bins = int(np.ceil(np.sqrt(2) * max(image.shape)))
    along, across = np.mgrid[:bins, :bins] - bins // 2
    projections = []
    for angle in np.deg2rad(angles):
        rows = image.shape[0] // 2 - np.sin(angle) * across + np.cos(angle) * along
        columns = image.shape[1] // 2 + np.cos(angle) * across + np.sin(angle) * along
        turned = map_coordinates(image, [rows, columns], order=1, mode="grid-constant")
        projections.append(turned.sum(axis=0))
    return np.transpose(projections)
