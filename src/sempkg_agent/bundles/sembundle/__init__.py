"""Packing, unpacking and converting `.sembundle` archives, the format shared with sempkg."""
