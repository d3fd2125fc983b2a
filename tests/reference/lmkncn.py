import numpy as np


def local_mean_distance(samples, query, n_neighbors):
    unused, total = list(samples - query), 0
    count = min(n_neighbors, len(samples))
    for _ in range(count):
        total = total + unused.pop(np.argmin([((total + x) ** 2).sum() for x in unused]))
    return np.linalg.norm(total) / count


def class_distances(samples, labels, queries, n_neighbors):
    groups = [samples[labels == label] for label in np.unique(labels)]
    return np.array([[local_mean_distance(g, q, n_neighbors) for g in groups] for q in queries])
