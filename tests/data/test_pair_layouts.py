"""Pair folders as data sets ship them, and ordinary folders that only sound like them."""

import pytest

from hetgan_edge import InputError
from hetgan_edge.data.folders import list_samples
from tests.support import photo, save_image, with_noise

SCENES = [photo(40, 48, seed) for seed in range(8)]


def save_pairs(folder, noisy, clean, count=3):
    """`#` in the patterns is the scene's number. Gives each pair's clean and noisy paths."""
    return [
        (
            save_image(folder / clean.replace("#", str(index)), pixels),
            save_image(folder / noisy.replace("#", str(index)), with_noise(pixels, 12)),
        )
        for index, pixels in enumerate(SCENES[:count])
    ]


def save_photos(folder, names):
    return sorted(save_image(folder / n, pixels) for n, pixels in zip(names, SCENES, strict=False))


@pytest.mark.parametrize(
    ("noisy", "clean"),
    [
        ("Canon5D2_5_160_chair_#_real.JPG", "Canon5D2_5_160_chair_#_mean.JPG"),
        ("OriginalImages/Sony_#_Real.JPG", "OriginalImages/Sony_#_mean.JPG"),
        ("Data/000#_S6_L/NOISY_SRGB_010.PNG", "Data/000#_S6_L/GT_SRGB_010.PNG"),
        ("000#_S6/000#_NOISY_SRGB_010.PNG", "000#_S6/000#_GT_SRGB_010.PNG"),
        ("0#_NOISY_SRGB/0#_NOISY_SRGB_1.PNG", "0#_GT_SRGB/0#_GT_SRGB_1.PNG"),
        ("input/#.png", "target/#.png"),
        ("LQ/#.jpg", "HQ/#.png"),
        ("set/train/Noisy/#.png", "set/train/CLEAN/#.png"),
        ("scene#/noisy/a.png", "scene#/clean/a.png"),
        ("scene#/noisy.png", "scene#/gt.png"),
        ("noisy/#.png", "Ground Truth/#.png"),
        ("val/input_crops/#.png", "val/target_crops/#.png"),
        ("noisy/#_noisy.png", "clean/#_clean.png"),
        ("input/real_dog#.png", "groundtruth/real_dog#.png"),
        ("noisy25/#.png", "original_png/#.png"),
        ("noisy/sigma25/#.png", "clean/#.png"),
        ("trainNoisy/Img#.png", "trainGT/img#.png"),
        ("noisyimages/#.png", "cleanimages/#.png"),
        ("noisy#.png", "clean#.png"),
        ("#-noisy.png", "#.png"),
    ],
)
def test_pairs_are_found(tmp_path, noisy, clean):
    expected = save_pairs(tmp_path, noisy, clean)
    samples = list_samples(tmp_path)
    assert [(sample.clean, sample.noisy) for sample in samples] == expected
    assert len({sample.name for sample in samples}) == 3


def test_splits_with_the_same_file_names_are_not_crossed(tmp_path):
    expected = save_pairs(tmp_path, "train_noisy/#.png", "train_clean/#.png")
    expected += save_pairs(tmp_path, "val_noisy/#.png", "val_clean/#.png")
    assert [(sample.clean, sample.noisy) for sample in list_samples(tmp_path)] == expected


def test_noisy_and_clean_keep_the_names_and_order_that_a_resume_checks(tmp_path):
    for name in ("B.png", "a.png", "a-1.png"):
        save_pairs(tmp_path, f"noisy/{name}", f"clean/{name}", 1)
    save_photos(tmp_path, ["preview.png"])
    assert [sample.name for sample in list_samples(tmp_path)] == ["a.png", "a-1.png", "B.png"]


@pytest.mark.parametrize(
    ("noisy", "clean", "extra", "message"),
    [
        ("#_real.png", "#_mean.png", "9_real.png", "9_real.png: has no partner"),
        ("input/#.png", "target/#.png", "holiday.png", "holiday.png: has no partner"),
        ("input/#.png", "target/#.png", "gt/1.png", "which two of gt/1.png, target/1.png, input"),
        ("noisy15/#.png", "original/#.png", "noisy25/0.png", "which two of"),
        ("#_real.png", "#_mean.png", "0_real.jpg", "which two of"),
        ("noisy/#_gt.png", "clean/#_real.png", None, "has no partner"),
        ("images/#.png", "gt/#.png", None, "cannot tell whether"),
        ("input/a#.png", "target/b#.png", None, "a0.png: is named as a noisy image"),
        ("b#/IMG_#1Noisy.bmp", "b#/IMG_#2Reference.bmp", None, "is named as a noisy image"),
        ("a#_real.png", "b#_mean.png", None, "is named as a noisy image"),
        ("set/noisy/a#.png", "set/other/b#.png", None, "is named as a noisy image"),
        ("noisy/a#.png", "other/b#.png", None, "has a noisy/ folder but no clean/"),
        ("trainA/#.png", "trainB/#.png", None, "same picture"),
        ("#_ISO6400.png", "#_ISO100.png", None, "same picture"),
        ("#_n.png", "#.png", None, "same picture"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, noisy, clean, extra, message):
    save_pairs(tmp_path, noisy, clean)
    save_photos(tmp_path, [extra] if extra else [])
    with pytest.raises(InputError, match=message):
        list_samples(tmp_path)


def test_a_pair_among_clean_photos_is_refused(tmp_path):
    save_photos(tmp_path, [f"photo{index}.png" for index in range(8)])
    save_pairs(tmp_path, "camera/#_real.png", "camera/#_mean.png", 1)
    with pytest.raises(InputError, match="a folder of their own"):
        list_samples(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        "real_estate mean_streets target_practice clean_room input_device noisy_street ford_gt",
        "noisy_street clean_street beach hill lake",
        "input/1 input/2 input/3",
        "DIV2K_train_HR/0001 DIV2K_valid_HR/0001",
        "1_gt 2_gt 3_gt",
        "train/1 train/2 val/1 val/2",
        "real/cat real/dog drawn/cat drawn/dog",
        "low_tide high_tide",
        "noisy-miner/a wren/a wren/b",
        "real_madrid_1 real_madrid_2 real_madrid_3",
    ],
)
def test_ordinary_photos_are_clean_whatever_they_are_called(tmp_path, names):
    paths = save_photos(tmp_path, [f"{name}.png" for name in names.split()])
    assert [(s.clean, s.noisy) for s in list_samples(tmp_path)] == [(path, None) for path in paths]


def test_copies_of_clean_photos_are_clean(tmp_path):
    save_photos(tmp_path, ["a.png", "b.png"])
    save_photos(tmp_path, ["a_original.png", "b_original.png"])
    assert [sample.noisy for sample in list_samples(tmp_path)] == [None] * 4
