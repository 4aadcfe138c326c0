"""What the names in a data folder say about which images are noisy and which are clean.

Two paths are partners when they differ only in words such as `noisy` and `gt`, wherever those
stand. A word alone proves little: `real_estate.jpg` is an ordinary photo.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, groupby
from operator import and_
from pathlib import Path

# These mean a noisy image even with no clean word to set them against.
PLAINLY_NOISY = frozenset("noisy noised degraded corrupted lq".split())
NOISY = PLAINLY_NOISY | set("noise real input inputs lr distorted dist source src".split())
CLEAN = frozenset(
    "clean mean gt groundtruth target targets hq hr reference references ref original originals "
    "orig label labels noisefree noiseless".split()
)
# One half may have these and not the other, as in `noisy_images/` beside `original_png/`.
FILLER = frozenset("image images img imgs photos data png jpg rgb srgb sigma".split())

# Too common to mark a file, these count only as two folders side by side: the input's, and then
# the target's.
FOLDER_PAIRS = (
    ("low", "high normal"),
    ("dark", "bright"),
    ("hazy haze", "clear gt clean"),
    ("blur blurry blurred", "sharp gt clean"),
    ("rain rainy", "norain gt clean"),
)

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_TWO_WORDS = re.compile(r"(ground|noise)[\W_]+(truth|free)")
_RUN_TOGETHER = re.compile(r"(noisy|clean(?!e[dr]|ing)|groundtruth)")
_WORD = re.compile(r"\d+|[^\d\s_.,()\[\]-]+")


@dataclass(frozen=True)
class Name:
    """An image's path, and the words of each of its parts below the data folder."""

    path: Path
    parts: tuple[tuple[str, ...], ...]

    @property
    def words(self) -> tuple[str, ...]:
        return sum(self.parts, ())

    @property
    def marks(self) -> Counter[str]:
        return Counter(word for word in self.words if word in NOISY or word in CLEAN)


@dataclass(frozen=True)
class Match:
    """Images whose paths differ only in marks. `plain` have no mark that sets them apart."""

    clean: list[Path]
    noisy: list[Path]
    plain: list[Path]

    @property
    def paths(self) -> list[Path]:
        return [*self.clean, *self.noisy, *self.plain]


def folded(text: str) -> str:
    # macOS stores accents decomposed, so two copies of a name can differ in bytes.
    return unicodedata.normalize("NFC", text).casefold()


def parse_name(path: Path, folder: Path) -> Name:
    def words(part: str) -> tuple[str, ...]:
        spaced = _TWO_WORDS.sub(r"\1\2", folded(_CAMEL_CASE.sub(" ", part)))
        return tuple(_WORD.findall(_RUN_TOGETHER.sub(r" \1 ", spaced)))

    inner = path.relative_to(folder)
    folders = [role(folder / each) for each in reversed(inner.parents[:-1])]
    return Name(path, tuple(map(words, [*folders, inner.stem])))


def role(folder: Path) -> str:
    """`noisy` or `clean` if a folder is called so, or is one of `FOLDER_PAIRS`; else its name."""
    name = folder.name.lower()
    for inputs, targets in (map(str.split, pair) for pair in FOLDER_PAIRS):
        for own, partners, meaning in (inputs, targets, "noisy"), (targets, inputs, "clean"):
            spellings = (way(word) for word in partners for way in (str, str.title, str.upper))
            if name in own and any(folder.with_name(each).is_dir() for each in spellings):
                return meaning
    return name if name in ("noisy", "clean") else folder.name


def find_matches(names: Sequence[Name]) -> list[Match]:
    """The sets of images that are named as versions of one picture."""
    exact, loose = (_matches(names, loose) for loose in (False, True))
    return max(exact, loose, key=lambda matches: sum(len(match.paths) for match in matches))


def _matches(names: Sequence[Name], loose: bool) -> list[Match]:
    groups = defaultdict(list)
    for name in names:
        groups[tuple(filter(None, (_unmarked(part, loose) for part in name.parts)))].append(name)
    matches = []
    for group in groups.values():
        # A mark that all share, as in `OriginalImages/a_real`, tells none apart.
        shared = reduce(and_, (name.marks for name in group))
        own = {name.path: set(name.marks - shared) for name in group}
        match = Match(
            clean=[path for path, marks in own.items() if marks and marks <= CLEAN],
            noisy=[path for path, marks in own.items() if marks and marks <= NOISY],
            plain=[path for path, marks in own.items() if not marks],
        )
        telling = any(marks & {*PLAINLY_NOISY, "gt", "groundtruth"} for marks in own.values())
        if (match.noisy and match.clean) or (match.plain and telling and len(match.paths) > 1):
            matches.append(match)
    return matches


def _unmarked(words: Sequence[str], loose: bool) -> tuple[str, ...]:
    """`words` without marks. Letters are joined, since case decides where they are split."""
    kept = []
    for before, word in zip(("", *words), words, strict=False):
        level = word.isdigit() and before in ("noisy", "noise", "sigma")
        if word not in NOISY and word not in CLEAN and not (loose and (level or word in FILLER)):
            kept.append(word)
    return tuple(("_" if digits else "").join(run) for digits, run in groupby(kept, str.isdigit))


def named_as_noisy(names: Sequence[Name]) -> Path | None:
    """Among images with no partners, one that is all the same named as half of a pair."""
    folders = [{_sole_word(part) for part in name.parts[:-1]} for name in names]
    beside_clean = any(words & CLEAN for words in folders)
    telling = PLAINLY_NOISY | ({"input", "inputs", "lr"} if beside_clean else set())
    # A data set repeats its mark from file to file, which a collection of photos does not.
    counts = Counter(word for name in names for word in name.marks)
    usual = {word for word, count in counts.items() if count >= max(len(names) / 4, 2)}
    suffixed = all(set(name.parts[-1][-1:]) & (NOISY | CLEAN) for name in names)
    for name, words in zip(names, folders, strict=True):
        repeated = usual & set(name.parts[-1]) & (NOISY if usual & CLEAN else PLAINLY_NOISY)
        numbered = PLAINLY_NOISY & set(name.words) and any(map(str.isdigit, name.parts[-1]))
        if (
            words & telling
            or repeated
            or (suffixed and len(name.parts[-1]) > 1 and name.parts[-1][-1] in NOISY)
            or (numbered and len(names) <= 2)
        ):
            return name.path
    return None


def _sole_word(part: Sequence[str]) -> str:
    """What a folder is called, apart from numbers, filler and the name of a split."""
    splits = ("train", "val", "valid", "test")
    words = [w for w in part if not w.isdigit() and w not in FILLER and w not in splits]
    return words[0] if len(words) == 1 else ""


def look_alikes(names: Sequence[Name]) -> list[list[tuple[Path, Path]]]:
    """For two words that tell much of a folder apart, such as `a` and `b`, the paths they do."""
    groups = defaultdict(list)
    for name in names:
        words = name.words
        groups[words].append(("", name.path))
        for index, word in enumerate(words):
            groups[words[:index] + words[index + 1 :]].append((word, name.path))
    couples = defaultdict(list)
    # A larger group is a series, such as the frames of a video.
    for group in (group for group in groups.values() if len(group) <= 4):
        for (word, path), (other_word, other) in combinations(sorted(group), 2):
            if word != other_word:
                couples[word, other_word].append((path, other))
    common = [paths for paths in couples.values() if len(paths) >= len(names) / 4]
    return sorted(common, key=len, reverse=True)
