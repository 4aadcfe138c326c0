"""The names of a TFLite model's operators."""

from typing import Any

from ai_edge_litert import schema_py_generated as schema

NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def operator_name(model: Any, operator: Any) -> str:
    code = model.operatorCodes[operator.opcodeIndex]
    return NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "UNKNOWN")


def input_names(model: Any) -> list[str]:
    """As the file's signature calls them, or else as their tensors are called."""
    graph = model.subgraphs[0]
    signatures = (each for each in model.signatureDefs or () if each.subgraphIndex == 0)
    names = {end.tensorIndex: end.name for each in signatures for end in each.inputs or ()}
    found = (
        (names.get(index) or graph.tensors[index].name or b"").decode() for index in graph.inputs
    )
    return [name if name and not name.isdigit() else f"input{i}" for i, name in enumerate(found)]
