"""Bundles a trained checkpoint: `bundle_weights.py CHECKPOINT TEST_FOLDER...`.

Adds the data's terms and the `paper` protocol's scores to its card. Run
`python -m hetgan_edge.operations.rebuild` afterwards.
"""

import sys
from dataclasses import asdict
from pathlib import Path

import hetgan_edge
from hetgan_edge.cards import Training
from hetgan_edge.models.catalogue import BUNDLED, read_weights_card
from hetgan_edge.models.weights import serialise_weights
from hetgan_edge.outputs import write_files

# By the name of the folder that each was in.
TERMS = {
    "bsd": "BSDS500 without CBSD68 (Martin et al.), non-commercial research and education",
    "cid22": "CID22 (Cloudinary), CC BY-SA 4.0",
    "clic": "CLIC 2025 (Unsplash photographers), Unsplash licence",
}


def with_terms(record: Training | None) -> Training | None:
    if record is None:
        return None
    data = [entry.model_copy(update={"terms": TERMS[entry.name]}) for entry in record.data]
    return record.model_copy(update={"data": data, "before": with_terms(record.before)})


def main(checkpoint: Path, *folders: Path) -> None:
    card, scores = read_weights_card(checkpoint), {}
    for folder in folders:
        (row,) = hetgan_edge.validate(checkpoint, folder, protocol="paper").rows
        scores[folder.name] = {name: round(value, 4) for name, value in asdict(row.scores).items()}
        print(folder.name, scores[folder.name], flush=True)
    card = card.model_copy(update={"scores": scores, "training": with_terms(card.training)})
    weights = serialise_weights(hetgan_edge.load_network(checkpoint), card)
    write_files({BUNDLED / f"{card.name}.safetensors": weights})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
