"""Loads a `.tflite` file on LiteRT's GPU accelerator, if this machine has a GPU.

As a program, it reads a file from standard input and prints whether the GPU took all of it.
That is done in a process of its own because a driver's failure can end the process.
"""

import sys

from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.hardware_accelerator import HardwareAccelerator

WHOLE, PARTIAL = "gpu: whole", "gpu: partial"


def compile_for_gpu(data: bytes) -> CompiledModel:
    """With no CPU fallback allowed."""
    return CompiledModel.from_buffer(data, HardwareAccelerator.GPU)


if __name__ == "__main__":
    print(WHOLE if compile_for_gpu(sys.stdin.buffer.read()).is_fully_accelerated() else PARTIAL)
