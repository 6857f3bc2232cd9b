"""The files of two releases of one package."""

_LABELS = "# Printing labels\n\nLabels are printed on thermal paper.\n"

OLD = {
    "acme/courier.py": '''class Courier:
    """Delivers parcels."""

    def before_dispatch(self, hook):
        """Run `hook` before the first parcel leaves."""
        self.hooks.append(hook)

    def cancel(self):
        self.parcels.clear()

    def send(self, parcel, timeout=5):
        def inner_step():
            return parcel

        return inner_step()
''',
    "tests/test_courier.py": "def fake_parcel():\n    return 1\n",
    "docs/retries.md": "# Retries\n\nA failed delivery is retried three times.\n",
    "docs/labels.md": _LABELS,
    "CHANGELOG.md": "# Changelog\n\n## 1.0\n\n- First release.\n",
}
NEW = {
    "acme/courier.py": '''class Courier:
    """Delivers parcels."""

    def send(self, parcel, timeout=30):
        return parcel


def track_parcel(number):
    """Say where a parcel is."""
    return number
''',
    "docs/retries.md": "# Retries\n\nA failed delivery is retried five times.\n",
    "docs/labels.md": _LABELS,
    "CHANGELOG.md": """# Changelog

## 2.0

- Remove deprecated code.
  - Telegrams are gone.
  - `before_dispatch` is removed. Use `on_dispatch` instead.
- Add `track_parcel`.

## 1.0

- First release.
""",
}
