"""Telling files of one name apart, in tables and in baselines."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from hetgan_edge.validation.tally import Candidate


def with_distinct_labels(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Each with as many of its folders before its name as set it apart from the others."""
    labelled = []
    for candidate in candidates:
        path, depth = candidate.path, 1
        others = [other.path for other in candidates if other.path != path]
        while any(other.parts[-depth:] == path.parts[-depth:] for other in others):
            depth += 1
        labelled.append(replace(candidate, folder=PurePath(*path.parts[-depth:-1])))
    return labelled
