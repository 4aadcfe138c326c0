"""One stage's optimisers and its training step."""

import torch
from torch import Tensor, nn

from hetgan_edge.models.discriminator import Discriminator
from hetgan_edge.models.edge import ROUNDING_NOISE, Edge
from hetgan_edge.models.hetgan import HetGAN
from hetgan_edge.models.symmetry import TiedWeights
from hetgan_edge.models.weights import FAMILIES
from hetgan_edge.soap import Soap
from hetgan_edge.training import losses
from hetgan_edge.training.machine import Machine
from hetgan_edge.training.recipe import Stage

# The discriminator's dense layer has millions of weights: too large for SOAP, and its logits
# saturate at the generator's rate.
DISCRIMINATOR_RATE = 1e-4


class Learner:
    """Trains `network` in place, with the discriminator if the stage has one."""

    def __init__(self, network: nn.Module, channels: int, stage: Stage, machine: Machine) -> None:
        self.network, self.stage, self.machine = network, stage, machine
        network.train()
        if isinstance(network, tuple(FAMILIES.values())):
            network.requires_grad_(stage.layers == "all")
            network.get_submodule("last").requires_grad_(True)
        if isinstance(network, HetGAN):
            network.rounding_noise = stage.rounding_noise
        if isinstance(network, Edge):
            network.set_rounding_noise(
                stage.rounding_noise or ROUNDING_NOISE, stage.rounding_offset
            )
        self._norms = nn.ModuleList(m for m in network.modules() if isinstance(m, nn.BatchNorm2d))
        self._trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
        ties = TiedWeights(self._trained.values()) if stage.symmetric else None
        self._ties = ties if ties and ties.hold() else None  # Tying would discard what differs.
        free = self._ties.free if self._ties else self._trained.values()
        share = network.rate_share if isinstance(network, Edge) else lambda _: 1.0
        groups = [
            {"params": [p], "share": share(name)}
            for name, p in zip(self._trained, free, strict=True)
        ]
        optimiser = Soap if stage.optimiser == "soap" else torch.optim.Adam
        self.modules = {"network": network}
        self.optimisers: dict[str, torch.optim.Optimizer] = {
            "network": optimiser(groups, lr=stage.rate)
        }
        if stage.loss == "heterogeneous" and stage.discriminator:
            critic = Discriminator(channels, stage.patch).to(machine.device)
            self.modules["discriminator"] = critic
            self.optimisers["discriminator"] = torch.optim.Adam(
                critic.parameters(), DISCRIMINATOR_RATE, betas=(0.5, 0.999), fused=True
            )
        self._replicas = {name: machine.replicate(module) for name, module in self.modules.items()}

    def step(self, noisy: Tensor, clean: Tensor, step: int, progress: float) -> dict[str, Tensor]:
        """Update the weights from one batch, and return the values worth plotting."""
        frozen = self.stage.layers == "last" or progress >= self.stage.freeze_norm_after
        if frozen and any(norm.training for norm in self._norms):
            self.share_statistics()
            # Only these: the rest of the network adds its rounding noise while in training mode.
            self._norms.eval()
        rate = self.stage.rate_at(step, progress)
        for group in self.optimisers["network"].param_groups:
            group["lr"] = rate * group["share"]
        with self.machine.autocast():
            denoised = self._replicas["network"](noisy)
        match self.stage.loss:
            case "heterogeneous":
                values = self._heterogeneous(denoised, clean)
            case "log-mse":
                terms = self.stage.floor, self._detail_weights(noisy, clean), self.stage.structural
                values = {"loss": losses.log_mse(denoised, clean, *terms)}
            case "mse":
                values = {"loss": losses.mse(denoised, clean)}
            case "mse+ms-ssim":
                values = {"loss": losses.mse_ms_ssim(denoised, clean)}
        self._descend("network", values["loss"])
        for parameter in self._trained.values() if self.stage.weight_decay else ():
            parameter.detach().mul_(1 - rate * self.stage.weight_decay)
        values["psnr"] = -10 * losses.mse(denoised, clean).clamp(min=1e-10).log10()
        return {name: value.detach().mean() for name, value in values.items()}

    def share_statistics(self) -> None:
        """Give every process the same BatchNorm statistics."""
        for name, buffer in self.network.named_buffers():
            if name.endswith(("running_mean", "running_var")):
                buffer.copy_(self.machine.average(buffer))

    def _detail_weights(self, noisy: Tensor, clean: Tensor) -> Tensor | float:
        """Under heavy noise, a network can keep faint texture only by keeping noise too."""
        if not self.stage.detail:
            return 0.0
        return self.stage.detail * (255 * losses.mse(noisy, clean).sqrt() < self.stage.detail_noise)

    def _heterogeneous(self, denoised: Tensor, clean: Tensor) -> dict[str, Tensor]:
        """HetGAN equation 4, after a step of the discriminator."""
        values = {
            "residual": losses.residual_loss(denoised, clean),
            "structural": losses.structural_loss(denoised, clean),
        }
        fixed = losses.KAPPA if self.stage.alpha == "adaptive" else self.stage.alpha
        values["alpha"] = torch.full_like(values["residual"], fixed)
        if critic := self.modules.get("discriminator"):
            # Clean and denoised patches share a batch, or BatchNorm would hide their difference.
            both = torch.cat([clean, denoised])
            critic.requires_grad_(True)
            with self.machine.autocast():
                logits = self._replicas["discriminator"](both.detach())
            values["discriminator"] = losses.discriminator_loss(*logits.chunk(2))
            self._descend("discriminator", values["discriminator"])
            critic.requires_grad_(False)
            with self.machine.autocast():
                clean_logits, denoised_logits = critic(both).chunk(2)
            values["gan"] = losses.gan_loss(denoised_logits)
            if self.stage.alpha == "adaptive":
                values["alpha"] = losses.adaptive_alpha(clean_logits, denoised_logits)
        loss = values["residual"] + values.get("gan", 0) + values["alpha"] * values["structural"]
        return {"loss": loss, **values}

    def _descend(self, name: str, loss: Tensor) -> None:
        self.modules[name].zero_grad()
        torch.autograd.backward(loss.mean())
        nn.utils.clip_grad_norm_(self.modules[name].parameters(), 1.0)
        ties = self._ties if name == "network" else None
        if ties:
            ties.gather()
        self.optimisers[name].step()
        if ties:
            ties.spread()
