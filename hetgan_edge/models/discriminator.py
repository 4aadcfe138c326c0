"""The HetGAN discriminator (Table 2 of the paper)."""

from torch import Tensor, nn

from hetgan_edge.models.hetgan import DSDC, GradientStem, Separable

WIDTH = 32
HIDDEN = 1024


class Discriminator(nn.Module):
    """Gives the logit that each patch (N, C, patch, patch) is a clean one, from its gradients."""

    def __init__(self, channels: int, patch: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            DSDC(GradientStem(channels, WIDTH), WIDTH),
            DSDC(Separable(WIDTH, 1), WIDTH),
            DSDC(Separable(WIDTH, 1), WIDTH),
            nn.Conv2d(WIDTH, channels, 3, padding=1),
            nn.Flatten(),
            nn.Linear(channels * patch * patch, HIDDEN),
            nn.LeakyReLU(0.2),
            nn.Linear(HIDDEN, 1),
        )

    def forward(self, patches: Tensor) -> Tensor:
        logits: Tensor = self.layers(patches)
        return logits.float()[:, 0]
