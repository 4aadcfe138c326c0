"""Bundles a trained checkpoint: `bundle_weights.py CHECKPOINT TEST_FOLDER...`.

Stores its kernels as float16, which halves the package. Adds the data's terms and the `paper`
protocol's scores to its card, and takes `-custom` off its name. Run
`rebuild_int8.py NAME` afterwards.
"""

import sys
from dataclasses import asdict
from pathlib import Path

from scoring import noisy_cases

import hetgan_edge
from hetgan_edge.cards import Training
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.models.catalogue import BUNDLED, read_weights_card
from hetgan_edge.models.weights import serialise_weights
from hetgan_edge.outputs import write_files
from hetgan_edge.validation.protocols import open_images
from hetgan_edge.validation.scores import Scores

# By the name of the folder that each was in.
TERMS = {
    "bsd": "BSDS500 without CBSD68 (Martin et al.), non-commercial research and education",
    "cid22": "CID22 (Cloudinary), CC BY-SA 4.0",
    "gb82": "GB82 (Gianni Rosato), CC0",
    "clic": "CLIC 2025 (Unsplash photographers), Unsplash licence",
    "sidd_train": "SIDD validation blocks (Abdelhamed, Lin and Brown), MIT",
}


def with_terms(record: Training | None) -> Training | None:
    if record is None:
        return None
    data = [entry.model_copy(update={"terms": TERMS[entry.name]}) for entry in record.data]
    teacher = record.teacher
    teacher = teacher and teacher.model_copy(update={"training": with_terms(teacher.training)})
    changes = {"data": data, "before": with_terms(record.before), "teacher": teacher}
    return record.model_copy(update=changes)


def main(checkpoint: Path, *folders: Path) -> None:
    card, network, scores = read_weights_card(checkpoint), hetgan_edge.load_network(checkpoint), {}
    card = card.model_copy(update={"name": card.name.removesuffix("-custom")})
    for kernel in (parameter for parameter in network.parameters() if parameter.ndim > 1):
        kernel.data = kernel.data.half()
    denoiser = hetgan_edge.open_denoiser(network)
    for folder in folders:
        cases = noisy_cases(
            open_images(folder, "paper"), card.layout.channels, card.noise or GaussianNoise()
        )
        mean = Scores.mean(
            case.reference.measure(denoiser(case.noisy).clip(0, 1)) for case in cases
        )
        scores[folder.name] = {name: round(value, 4) for name, value in asdict(mean).items()}
        print(card.name, folder.name, scores[folder.name], flush=True)
    card = card.model_copy(update={"scores": scores, "training": with_terms(card.training)})
    write_files({BUNDLED / f"{card.name}.safetensors": serialise_weights(network, card)})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
