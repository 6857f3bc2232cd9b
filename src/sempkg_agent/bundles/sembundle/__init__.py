"""The `.sembundle` archive, as sempkg and we pass it to each other."""
