"""A small denoiser that stands for your own in the guides. Like DnCNN, it predicts the noise."""

from torch import Tensor, nn


class MyNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Conv2d(3, 16, 3, padding=1)
        self.body = nn.Conv2d(16, 16, 3, padding=1)
        self.tail = nn.Conv2d(16, 3, 3, padding=1)

    def forward(self, noisy: Tensor) -> Tensor:
        noise: Tensor = self.tail(self.body(self.head(noisy).relu()).relu())
        return noise
