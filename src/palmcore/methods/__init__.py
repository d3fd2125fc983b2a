"""The two published systems, assembled from palmcore's building blocks."""
