"""Palm recognition from photos, infrared images and 3-D scans."""

from palmcore.errors import CaptureError, PalmcoreError

__all__ = ["CaptureError", "PalmcoreError"]
