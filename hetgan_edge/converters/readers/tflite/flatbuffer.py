"""A `.tflite` file as the objects of LiteRT's schema."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema


def unpack(data: bytes) -> Any:
    """The model, with its weights in its buffers even if the file has them after the flatbuffer.

    LiteRT's own reader gives such weights as bytes, which its writer then packs one at a time.
    """
    model = schema.ModelT.InitFromPackedBuf(data)
    for buffer in model.buffers or ():
        if buffer.data is None and buffer.size:
            buffer.data = np.frombuffer(data, np.uint8, buffer.size, buffer.offset)
        buffer.offset = buffer.size = 0
    return model
