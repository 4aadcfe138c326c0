"""A legalised `Graph` as an `.mlpackage`: float32 NHWC at its ends, and NCHW inside."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hetgan_edge.converters.coreml_tools import MODEL, archived, coremltools
from hetgan_edge.converters.writers.coreml.operators import TO_NCHW, TO_NHWC, Emitter
from hetgan_edge.graph import ir

MANIFEST = "Manifest.json"


def write_coreml(
    graph: ir.Graph,
    size: ir.Pair | None,
    metadata: Mapping[str, str],
    half: bool = False,
    named: bool = False,
) -> bytes:
    """It computes in float16, as the Neural Engine does, unless all its weights are float32."""
    assert size
    convs = (node.op for node in graph.nodes if isinstance(node.op, ir.Conv))
    half = half or bool(graph.qparams) or any(op.weight_scale is not None for op in convs)
    with coremltools() as tools, TemporaryDirectory() as folder:
        model = tools.convert(
            _program(tools, graph, size, np.float16 if half else np.float32),
            source="milinternal",
            convert_to="mlprogram",
            # The first with int8 activations.
            minimum_deployment_target=tools.target.iOS17,
            # These two keep the operators and types as they were built.
            compute_precision=tools.precision.FLOAT32,
            pass_pipeline=tools.PassPipeline.EMPTY,
            skip_model_load=True,
        )
        model.save(str(package := Path(folder, "model.mlpackage")))
        paths = (path for path in package.rglob("*") if path.is_file())
        files = {path.relative_to(package).as_posix(): path.read_bytes() for path in paths}
        spec = model.get_spec()
    # This replaces the date of conversion too, so that the same graph gives the same bytes.
    spec.description.metadata.userDefined.clear()
    spec.description.metadata.userDefined.update(metadata)
    files[MODEL] = spec.SerializeToString(deterministic=True)
    return archived(files | {MANIFEST: _with_fixed_identifiers(files[MANIFEST])})


def _program(tools: Any, graph: ir.Graph, size: ir.Pair, dtype: type[np.floating[Any]]) -> Any:
    mil, sizes = tools.converters.mil, graph.sizes(size)
    assert sizes
    mb, inside = mil.Builder, f"fp{np.finfo(dtype).bits}"
    emit = Emitter(mb, graph, sizes, dtype)

    def stored(value: Any, name: str) -> Any:
        if not (params := graph.qparams.get(name)):
            return value
        return mb.quantize(input=value, output_dtype="int8", **emit.parameters(params))

    def main(**given: Any) -> Any:
        values = {
            name: mb.transpose(x=mb.cast(x=value, dtype=inside), perm=TO_NCHW)
            for name, value in zip(graph.inputs, given.values(), strict=True)
        }

        def read(name: str) -> Any:
            """Each reader has a `dequantize` of its own, which Core ML fuses with it."""
            if not (params := graph.qparams.get(name)):
                return values[name]
            return mb.dequantize(input=values[name], **emit.parameters(params))

        for node in graph.nodes:
            value = emit.clamped(emit(node, list(map(read, node.inputs))), node)
            values[node.output] = stored(value, node.output)
        output = mb.transpose(x=read(graph.output), perm=TO_NHWC)
        return mb.cast(x=output, dtype="fp32", name=ir.DENOISED)

    function = mil.mil.Function(
        {
            each.name: mb.placeholder((1, *sizes[name], each.channels))
            for name, each in graph.inputs.items()
        },
        opset_version=tools.target.iOS17,
    )
    with function:
        function.set_outputs([main(**function.inputs)])
    program = mil.mil.Program()
    program.add_function("main", function)
    return program


def _with_fixed_identifiers(manifest: bytes) -> bytes:
    """In place of random ones."""
    fields = json.loads(manifest)
    items = fields["itemInfoEntries"]
    fixed = {key: str(uuid.uuid5(uuid.NAMESPACE_URL, item["path"])) for key, item in items.items()}
    fields["itemInfoEntries"] = {fixed[key]: item for key, item in items.items()}
    fields["rootModelIdentifier"] = fixed[fields["rootModelIdentifier"]]
    return json.dumps(fields, indent=4, sort_keys=True).encode()
