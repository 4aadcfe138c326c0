"""Cards: what a set of weights is, and what an exported file needs from the app that runs it."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    ValidationError,
    model_serializer,
    model_validator,
)

from hetgan_edge.data.noise import Noise
from hetgan_edge.data.stabiliser import Transform
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.records import Record
from hetgan_edge.signature import Fill, Signature, TaskName

# The metadata key under which safetensors, ONNX and TFLite files hold their card.
CARD_KEY = "hetgan_edge"

LARGEST_TILE = 4096

# Names become file names.
Name = Annotated[str, Field(pattern=r"^[^./\\\x00-\x1f][^/\\\x00-\x1f]*$", max_length=200)]

# A file's name may have 255 bytes, and the longest ending takes under 55.
MOST_NAME_BYTES = 200


def check_name(name: str, subject: object, advice: str = "") -> str:
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError as error:
        rule = "1 to 200 characters of UTF-8, with no slash or control, and no dot first"
        raise InputError(f"{subject}: cannot be a file's name, which has {rule}{advice}") from error
    if len(name.encode()) > MOST_NAME_BYTES:
        raise InputError(f"{subject}: a name may have at most {MOST_NAME_BYTES} bytes{advice}")
    return name


class HetGANLayout(Record):
    stride: ClassVar[int] = 1

    family: Literal["hetgan"]
    channels: Literal[1, 3] = 3
    blocks: int = Field(3, ge=1, le=64)
    width: int = Field(96, ge=1, le=512)


class DenseLayout(Record):
    stride: ClassVar[int] = 1

    family: Literal["dense"]
    channels: Literal[1, 3] = 1
    blocks: int = Field(6, ge=1, le=64)
    separable: bool = False
    forward_first: bool = True


Width = Annotated[int, Field(ge=8, le=512, multiple_of=8)]


class EdgeLayout(Record):
    """Each list has an entry a level, from half size down. Four channels are stabilised RAW."""

    family: Literal["edge"]
    channels: Literal[1, 3, 4] = 3
    block: Literal["plain", "pointwise"] = "plain"
    widths: tuple[Width, ...] = Field((48, 64, 96), min_length=1, max_length=5)
    hidden: tuple[Width, ...] = (48, 96, 96)
    blocks: tuple[Annotated[int, Field(ge=1, le=32)], ...] = (3, 3, 2)

    @model_validator(mode="after")
    def _levels_agree(self) -> Self:
        if not len(self.widths) == len(self.hidden) == len(self.blocks):
            raise ValueError("widths, hidden and blocks must be equally long")
        return self

    @property
    def stride(self) -> int:
        return 1 << len(self.widths)


class OwnLayout(Record):
    """A user's class. Its `name` is only for people to read: nothing is ever imported by it."""

    family: Literal["own"]
    name: str
    channels: Literal[1, 3]
    stride: int = Field(ge=1, le=256)


Layout = Annotated[
    HetGANLayout | DenseLayout | EdgeLayout | OwnLayout, Field(discriminator="family")
]


class DataSet(Record):
    name: str
    images: int
    terms: str | None = None


class TeacherRecord(Record):
    """The model that weights were distilled from, and how that was made, if it is one of ours."""

    name: str
    sha256: str
    training: "Training | None" = None


class Training(Record):
    """How weights were made. `before` is the record of the weights that they started from."""

    recipe: dict[str, Any]
    data: list[DataSet]
    steps: int
    pixels: int
    minutes: float
    hardware: str
    validation_psnr: float | None = None
    before: "Training | None" = None
    teacher: TeacherRecord | None = None


class WeightsCard(Record):
    """The card in a `.safetensors` file. `noise` is None for a model trained only on pairs."""

    format: Literal[1] = 1
    name: Name
    layout: Layout
    noise: Noise | None
    training: Training | None = None
    scores: dict[str, dict[str, float]] = Field(default_factory=dict)

    def lineage(self) -> Iterator[Training]:
        """Every run behind these weights: their own, those before them, and their teachers'."""
        waiting = [self.training]
        while waiting:
            if record := waiting.pop():
                yield record
                waiting += [record.before, record.teacher.training if record.teacher else None]


class Quality(Record):
    """One file's scores, and what it loses against float.

    With no references, the scores are against the float model's output, and there is no drop.
    """

    psnr: float
    ssim: float
    vif: float
    fsim: float
    psnr_drop: float | None


class FileCard(Record):
    """The card beside and inside exported files. `docs/files.md` describes each key."""

    format: Literal[1, 2] = 2
    name: str
    task: TaskName | None = None
    recognised: bool = True
    precision: str
    setting: str
    channels: int = Field(ge=1)
    tflite_type: Literal["int8", "int16", "float32"]
    onnx_type: Literal["uint8", "float32"]
    tile: int = Field(gt=0, le=LARGEST_TILE)
    tile_width: int | None = Field(None, gt=0, le=LARGEST_TILE)
    stride: int = Field(gt=0)
    halo: int = Field(ge=0)
    receptive_radius: int = Field(ge=0)
    global_reach: bool = False
    static: bool = False
    tiling_drop: float | None = None
    fill: Fill = "symmetric"
    macs_per_pixel: int = Field(ge=0)
    noise: Noise | None
    source_sha256: str
    target: str | None = None
    source_convention: Preprocessing | None = None
    calibrated_on: str | None = None
    calibrated_range: dict[str, tuple[float, float]] | None = None
    validated_on: str | None = None
    quality: dict[Literal["tflite", "onnx", "mlpackage"], Quality] = Field(default_factory=dict)
    signature: Signature | None = None
    transform: Transform | None = None

    @property
    def tile_size(self) -> tuple[int, int]:
        """The height and width."""
        return self.tile, self.tile_width or self.tile

    @property
    def exact_halo(self) -> bool:
        return not self.global_reach and self.halo >= self.receptive_radius

    @model_serializer(mode="wrap")
    def _in_the_oldest_format_that_fits(self, serialise: SerializerFunctionWrapHandler) -> Any:
        """Readers of format 1 may not know `signature`, `static`, `fill` and `tile_width`."""
        fields = serialise(self)
        for key in ("signature", "static", "transform"):
            if not getattr(self, key):
                fields.pop(key, None)
        needs_2 = self.signature or self.static or self.tile_width or self.fill != "symmetric"
        return fields | {"format": 2 if needs_2 else 1}

    @model_validator(mode="after")
    def _channels_agree(self) -> Self:
        if self.channels not in ((self.signature.channels,) if self.signature else (1, 3)):
            raise ValueError("channels must be 1 or 3, or those of the signature's first input")
        return self

    @model_validator(mode="after")
    def _tiles_can_overlap(self) -> Self:
        lengths = *self.tile_size, self.halo
        if any(length % self.stride for length in lengths) or min(self.tile_size) <= 2 * self.halo:
            raise ValueError("tile and halo must be multiples of stride, and tile over two halos")
        return self


def decode_card(text: str | bytes, source: object) -> Any:
    with blaming(source, "its card is not valid JSON"):
        return json.loads(text)
