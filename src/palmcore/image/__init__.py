"""Images to regions and features."""

from palmcore.image.region import Region, find_region

__all__ = ["Region", "find_region"]
