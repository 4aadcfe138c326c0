"""Writes the guides' inputs into the current folder, from photos that ship inside scikit-image."""

from pathlib import Path

import numpy as np
import skimage.data
import torch
from my_network import MyNetwork
from PIL import Image

from hetgan_edge.data.noise import CameraNoise
from hetgan_edge.images.pixels import Pixels, centre_crop

SIDE, PATCH, SIGMA, STEPS = 160, 32, 25, 400


def save(path: Path, pixels: Pixels) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_photos(names: tuple[str, ...], clean: Path, pairs: Path) -> list[Pixels]:
    photos = [centre_crop(getattr(skimage.data, name)(), SIDE) for name in names]
    camera, rng = CameraNoise(shot=(0.004, 0.008), processed=0, zoom=1), np.random.default_rng(0)
    for name, photo in zip(names, photos, strict=True):
        save(clean / f"{name}.png", photo)
        save(pairs / "clean" / f"{name}.png", photo)
        save(pairs / "noisy" / f"{name}.png", camera.add(photo, rng, np.uint8))
    return photos


def train(photos: list[Pixels]) -> MyNetwork:
    torch.manual_seed(0)
    network, images = MyNetwork(), torch.from_numpy(np.stack(photos)).permute(0, 3, 1, 2) / 255
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)
    for top, left in torch.randint(SIDE - PATCH, (STEPS, 2)).tolist():
        clean = images[:, :, top : top + PATCH, left : left + PATCH]
        noise = torch.randn_like(clean) * SIGMA / 255
        optimiser.zero_grad()
        torch.autograd.backward((network(clean + noise) - noise).square().mean())
        optimiser.step()
    return network.eval()


if __name__ == "__main__":
    seen = write_photos(("astronaut", "coffee", "rocket"), Path("photos"), Path("pairs"))
    write_photos(("chelsea", "immunohistochemistry"), Path("other-photos"), Path("other-pairs"))
    network = train(seen)
    torch.save(network.state_dict(), "weights.pth")
    torch.onnx.export(
        network, (torch.zeros(1, 3, 64, 64),), "mine.onnx", external_data=False, verbose=False
    )
