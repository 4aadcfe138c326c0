"""Damaged files end in a result or an `InputError`, never in another exception."""

import json
import random

import onnx
import pytest
import safetensors.numpy

import hetgan_edge
from hetgan_edge.cards import CARD_KEY, FileCard, decode_card
from hetgan_edge.converters.readers.onnx.file import load_onnx
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph.geometry import measure_geometry
from hetgan_edge.models.catalogue import read_weights_card
from hetgan_edge.models.weights import load_network
from hetgan_edge.training.recipe import RECIPES, load_recipe
from hetgan_edge.validation.baseline import Baseline
from tests.random_models import random_model
from tests.support import export

ODD_NUMBERS = [0, -1, 1, 2, 3, 7, 255, 10**6, 2**31, -(2**62)]
ODD_VALUES = [*ODD_NUMBERS, 1e308, float("nan"), None, True, "", "../x", [], {}, [[1]], 10**30]


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 8])] = rng.choice(
            [rng.randbytes(1), b"9", b"-", b"", b"["]
        )
    return bytes(data)


def mutate_json(text, rng):
    if rng.random() < 0.3:
        return mutate_bytes(text.encode(), rng).decode("latin-1")
    root = holder = json.loads(text)
    while True:
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8):
            holder[key] = rng.choice(ODD_VALUES)
            return json.dumps(root)
        holder = holder[key]


def mutate_onnx(data, rng):
    model = onnx.load_from_string(data)
    node, choice = rng.choice(model.graph.node), rng.random()
    lists = [attribute.ints for attribute in node.attribute if attribute.ints]
    if choice < 0.2:
        return mutate_bytes(data, rng)
    if choice < 0.6 and lists:
        values = rng.choice(lists)
        values[rng.randrange(len(values))] = rng.choice(ODD_NUMBERS)
    elif choice < 0.8 and node.input:
        node.input[rng.randrange(len(node.input))] = rng.choice([*model.graph.node]).output[0]
    elif choice < 0.9:
        node.op_type = rng.choice(model.graph.node).op_type
    else:
        rng.choice(model.graph.input[0].type.tensor_type.shape.dim).dim_value = rng.choice(
            ODD_NUMBERS
        )
    return model.SerializeToString()


def survive(read, count):
    """Both outcomes must occur, or the mutations test nothing."""
    refused = 0
    for seed in range(count):
        try:
            read(random.Random(seed))
        except hetgan_edge.InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert 0 < refused < count


@pytest.mark.parametrize("seed", [1, 5, 8, 10])
def test_onnx_files(tmp_path, seed):
    data, path = (
        export(random_model(seed, blocks=4)[0], (1, 3, 36, 36)).SerializeToString(),
        tmp_path / "m.onnx",
    )

    def read(rng):
        path.write_bytes(mutate_onnx(data, rng))
        measure_geometry(read_onnx(load_onnx(path), path))

    survive(read, 40)


def test_file_cards():
    text = hetgan_edge.open_denoiser().engine.card.model_dump_json()
    survive(lambda rng: FileCard.parse(decode_card(mutate_json(text, rng), "card"), "card"), 300)


def test_checkpoint_cards(checkpoint, tmp_path):
    text, tensors = (
        read_weights_card(checkpoint).model_dump_json(),
        safetensors.numpy.load_file(checkpoint),
    )

    def read(rng):
        safetensors.numpy.save_file(
            tensors, tmp_path / "m.safetensors", {CARD_KEY: mutate_json(text, rng)}
        )
        load_network(tmp_path / "m.safetensors")

    survive(read, 150)


def test_recipes(tmp_path):
    data = (RECIPES / "hetgan-mse-25.toml").read_bytes()

    def read(rng):
        (tmp_path / "r.toml").write_bytes(mutate_bytes(data, rng))
        load_recipe(tmp_path / "r.toml").stages[0].rate_at(10, 0.5)

    survive(read, 300)


def test_baselines(model, clean, tmp_path):
    text = Baseline.of(hetgan_edge.validate(model, clean).evaluations).model_dump_json()

    def read(rng):
        (tmp_path / "b.json").write_text(mutate_json(text, rng), encoding="utf-8")
        Baseline.read(tmp_path / "b.json")

    survive(read, 300)


def test_a_newer_format_asks_for_a_newer_release():
    with pytest.raises(hetgan_edge.InputError, match="format 3, which needs a newer"):
        FileCard.parse({"format": 3, "novel": 1}, "card")
