"""Where training runs: the device, its precision, and the other processes under `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from hetgan_edge.runtime.denoiser import thread_count


@dataclass(frozen=True)
class Machine:
    device: torch.device
    bfloat16: bool
    rank: int = 0
    processes: int = 1

    @classmethod
    def plain(cls) -> "Machine":
        return cls(torch.device("cpu"), bfloat16=False)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def replicate(self, module: nn.Module) -> nn.Module:
        """`module`, with its gradients averaged over the processes."""
        if self.processes == 1:
            return module
        return DistributedDataParallel(module)

    def average(self, values: Tensor) -> Tensor:
        """The mean over the processes, the same in each."""
        if self.processes == 1:
            return values
        total = values.to(self.device, copy=True)
        dist.all_reduce(total)
        return total / self.processes

    def spare_cores(self) -> int:
        """This process's share of the cores, less those that the network keeps busy."""
        busy = torch.get_num_threads() if self.device.type == "cpu" else 1
        return max(thread_count(None) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - busy, 0)

    def __str__(self) -> str:
        cuda = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if cuda else self.device.type.upper()
        return f"{self.processes} x {name}, {'bfloat16' if self.bfloat16 else 'float32'}"


@contextmanager
def open_machine() -> Iterator[Machine]:
    """CUDA, MPS or the CPU, in bfloat16 where the hardware has it."""
    processes, rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    elif torch.backends.mps.is_available() and processes == 1:
        device, bfloat16 = torch.device("mps"), False
    else:
        device, bfloat16 = torch.device("cpu"), torch.cpu._is_avx512_bf16_supported()
    if processes > 1:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    torch.set_flush_denormal(True)  # Dead units' statistics decay into denormals, which are slow.
    try:
        yield Machine(device, bfloat16, rank, processes)
    finally:
        torch.set_flush_denormal(False)
        if processes > 1:
            dist.destroy_process_group()
