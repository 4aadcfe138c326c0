"""The TFLite operators that reshape, cut, transpose and gather a general tensor."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from hetgan_edge.graph.ops.general import Gather, Lengths, Rearrange, Table, resolved

# An operator's name, its constant inputs, its output's shape, and its options.
Step = tuple[str, list[NDArray[Any]], Lengths, Any]


def steps(op: Rearrange | Gather | Table, total: int) -> Iterator[Step]:
    """For an input of `total` values. The last gives them in order, in some shape."""
    if isinstance(op, Gather):
        yield _reshape((total // op.run, op.run))
        yield "GATHER", [op.indices], (len(op.indices), op.run), schema.GatherOptionsT()
    elif isinstance(op, Table):
        lengths = resolved(op.lengths, total)
        assert lengths
        yield _reshape(lengths)
        yield op.kind.upper(), [op.values], lengths, getattr(schema, f"{op.kind.title()}OptionsT")()
    elif len(op.lengths) > 1 or op.counts != op.lengths:
        cut = op.cut(total)
        assert cut
        lengths, counts = cut
        yield _reshape(lengths)
        if counts != lengths:
            yield "SLICE", _integers(op.starts, counts), counts, None
        if op.order != tuple(sorted(op.order)):
            yield "TRANSPOSE", _integers(op.order), tuple(counts[axis] for axis in op.order), None


def _reshape(lengths: Lengths) -> Step:
    return "RESHAPE", _integers(lengths), lengths, None


def _integers(*lists: Lengths) -> list[NDArray[Any]]:
    return [np.array(each, np.int32) for each in lists]
