"""Images to regions and features."""
