"""A `.pt2` file from `torch.export.save` as a module, without running any of its code.

`torch.export.load` unpickles, evaluates expressions and loads compiled libraries from the file.
So its JSON graph and raw tensors are read here, and only listed operators are ever called.
"""

import json
import operator
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hetgan_edge.converters.readers.refusals import (
    NOT_SUPPORTED,
    Refusal,
    already_quantized,
    refuse,
)
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.layout import image_layout

SCHEMA = 8

# ATen also has operators that read and write files.
ATEN = set(
    """_native_batch_norm_legit_no_training _softmax _to_copy _unsafe_view _weight_norm abs
    adaptive_avg_pool2d adaptive_max_pool2d add addmm alias amax arange avg_pool2d batch_norm bmm
    cat channel_shuffle chunk clamp clamp_max clamp_min clip clone concat constant_pad_nd contiguous
    conv2d conv_transpose2d convolution copy cos detach div dropout einsum elu eq exp expand
    expand_as feature_dropout flatten flip full full_like ge gelu group_norm gt hardsigmoid
    hardswish hardtanh index index_select instance_norm layer_norm le leaky_relu lift_fresh_copy
    linalg_vector_norm linear log lt mT masked_fill matmul max max_pool2d max_pool2d_with_indices
    maximum mean min minimum mish mm mul narrow native_group_norm native_layer_norm ne neg new_full
    new_ones new_zeros norm ones ones_like pad permute pixel_shuffle pixel_unshuffle pow prelu
    reciprocal reflection_pad2d relu relu6 repeat repeat_interleave replication_pad2d reshape
    rms_norm roll rsqrt rsub scaled_dot_product_attention select sigmoid silu sin slice
    slice_scatter softmax softplus split split_with_sizes sqrt square squeeze stack std sub sum
    sym_size t tanh to transpose type_as unbind unflatten unsqueeze upsample_bicubic2d
    upsample_bilinear2d upsample_nearest2d var var_mean view view_as where zeros
    zeros_like""".split()
)
ON_SIZES = {
    f"_operator.{name}": getattr(operator, name)
    for name in "add sub mul neg mod floordiv truediv eq ne lt le gt ge".split()
}
ASSERTIONS = ("torch.ops.aten._assert_", "torch.ops.aten.sym_constrain_range")

# By the numbers that the format gives them. Every float is computed as float32.
STORED_TYPES = {
    4: torch.int32,
    5: torch.int64,
    6: torch.float16,
    7: torch.float32,
    8: torch.float64,
    12: torch.bool,
    13: torch.bfloat16,
}
SETTINGS = {"as_none": None, "as_device": "cpu", "as_layout": torch.strided}


class Program(nn.Module):
    """Takes and gives NCHW, whichever `layout` the file has."""

    def __init__(self, module: dict[str, Any], tensors: dict[str, Tensor], source: object) -> None:
        super().__init__()
        graph = module["graph"]
        self.held: dict[str, str] = {}
        images = []
        for spec in module["signature"]["input_specs"]:
            ((kind, entry),) = spec.items()
            if kind == "user_input":
                images.append(entry["arg"]["as_tensor"]["name"])
            else:
                self.held[entry["arg"]["name"]] = name = f"tensor{len(self.held)}"
                self.register_buffer(name, tensors[entry[f"{kind}_name"]])
        shape = [side.get("as_int") for side in graph["tensor_values"][images[0]]["sizes"]]
        if len(images) > 1:
            raise InputError(f"{source}: has {len(images)} inputs; export it to ONNX instead")
        self.layout = image_layout({images[0]: shape}, 1, source)
        self.image, self.outputs = images[0], graph["outputs"]
        self.nodes = [node for node in graph["nodes"] if not node["target"].startswith(ASSERTIONS)]
        _check(self.nodes, source)

    def forward(self, image: Tensor) -> list[Tensor]:
        first = self.layout.channels_first
        values = {name: getattr(self, buffer) for name, buffer in self.held.items()}
        values[self.image] = image if first else image.permute(0, 2, 3, 1)
        for node in self.nodes:
            given = [(a["name"], a["kind"] == 1, _value(a["arg"], values)) for a in node["inputs"]]
            function = _function(node["target"])
            assert function
            result = function(
                *(value for _, positional, value in given if positional),
                **{name: value for name, positional, value in given if not positional},
            )
            results = result if isinstance(result, list | tuple) else [result]
            values.update(zip(_names(node["outputs"]), results, strict=False))
        outputs = filter(torch.is_tensor, _value(self.outputs, values))
        return [x if first or x.ndim != 4 else x.permute(0, 3, 1, 2) for x in outputs]


def load_pt2(path: Path) -> Program:
    with blaming(path, "not a readable .pt2 file"), zipfile.ZipFile(path) as archive:
        members = {name.partition("/")[2]: name for name in archive.namelist()}

        def read(name: str) -> bytes:
            if name not in members:
                raise InputError(
                    f"{path}: has no {name}, so it cannot be read without running its code; "
                    "save it again with torch.export.save in PyTorch 2.9 or newer"
                )
            return archive.read(members[name])

        program, tensors = json.loads(read("models/model.json")), {}
        if (version := program["schema_version"]["major"]) != SCHEMA:
            raise InputError(f"{path}: has format {version}, not {SCHEMA}; export it to ONNX")
        for part in ("weights", "constants"):
            config = json.loads(read(f"data/{part}/model_{part}_config.json"))["config"]
            for name, entry in config.items():
                if entry["use_pickle"]:
                    raise InputError(f"{path}: {name} is pickled, and loading it could run code")
                tensors[name] = _tensor(
                    read(f"data/{part}/{entry['path_name']}"), entry["tensor_meta"]
                )
        return Program(program["graph_module"], tensors, path)


def _tensor(data: bytes, meta: dict[str, Any]) -> Tensor:
    sizes, strides = ([n["as_int"] for n in meta[key]] for key in ("sizes", "strides"))
    flat = torch.frombuffer(bytearray(data), dtype=STORED_TYPES[meta["dtype"]])
    return flat.as_strided(sizes, strides, meta["storage_offset"]["as_int"])


def _function(target: str) -> Callable[..., Any] | None:
    prefix, _, rest = target.partition("torch.ops.aten.")
    name, _, overload = rest.partition(".")
    if prefix or name.removesuffix("_") not in ATEN:
        return ON_SIZES.get(target)
    packet = getattr(torch.ops.aten, name)
    return getattr(packet, overload) if overload in packet.overloads() else None


def _check(nodes: list[dict[str, Any]], source: object) -> None:
    refusals = []
    for node in nodes:
        target = node["target"].removeprefix("torch.ops.")
        layer = node["metadata"].get("nn_module_stack", ",").split(";")[-1].split(",")[1]
        layer = layer or next(iter(_names(node["outputs"])), "")
        if "quantize" in target:
            raise already_quantized(source)
        if _function(node["target"]) is None:
            refusals.append(Refusal(target, layer, NOT_SUPPORTED))
        elif any(
            a["name"] in ("train", "training") and a["arg"]["as_bool"] for a in node["inputs"]
        ):
            refusals.append(Refusal(target, layer, "it is in training mode; export after eval()"))
    if refusals:
        raise refuse(source, refusals)


def _names(outputs: Any) -> list[str]:
    if isinstance(outputs, dict | list):
        parts = outputs.values() if isinstance(outputs, dict) else outputs
        return [name for part in parts for name in _names(part)]
    return [str(outputs)]


def _value(argument: Any, values: dict[str, Any]) -> Any:
    """An argument is a number, a list, or a dictionary whose one key says what it holds."""
    if isinstance(argument, list):
        return [_value(part, values) for part in argument]
    if not isinstance(argument, dict):
        return float(argument) if isinstance(argument, str) else argument  # "Infinity"
    ((kind, inner),) = argument.items()
    match kind:
        case "name" | "as_name":
            return values[inner]
        case "as_string":
            return inner
        case "as_scalar_type":
            return torch.float32 if STORED_TYPES[inner].is_floating_point else STORED_TYPES[inner]
        case "as_memory_format":
            return torch.contiguous_format
    return SETTINGS[kind] if kind in SETTINGS else _value(inner, values)
