"""A report's page and JSON file."""

import json
from itertools import product
from pathlib import Path

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.validation.report.record import Report


def report_files(report: Report, *stems: Path) -> dict[Path, bytes]:
    """Both, under each of these names."""
    from hetgan_edge.validation.report.page import render_page  # Matplotlib is slow to import.

    contents = {
        "html": render_page(report).encode(errors="replace"),
        "json": json.dumps(report.as_json(), indent=2).encode(),
    }
    return {Path(f"{stem}.{kind}"): data for stem in stems for kind, data in contents.items()}


def refuse_to_replace_others(*stems: Path) -> None:
    """`report.html` is a common name, so one that this program did not write is left alone."""
    marks = {"html": (b"<title>", b"hetgan-edge report"), "json": (b'"passed"', b'"rows"')}
    for stem, kind in product(stems, marks):
        path = Path(f"{stem}.{kind}")
        with blaming(path, "cannot read"):
            text = path.read_bytes() if path.is_file() else None
        if text and not all(mark in text for mark in marks[kind]):
            raise InputError(f"{path}: is not a report of ours; move it, or choose another folder")
