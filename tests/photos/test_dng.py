"""A DNG in and a DNG out."""

import struct

import numpy as np
import pytest
import rawpy
import tifffile
import torch

from hetgan_edge import InputError, convert, denoise, denoise_files, open_denoiser
from tests.dngs import (
    PHASES,
    as_codes,
    main_page,
    rationals,
    read_codes,
    scene,
    shot,
    through_a_lens,
    write_dng,
)
from tests.support import photo, save_image

LIGHT = scene()
CLEAN, NOISY = as_codes(LIGHT), as_codes(shot(LIGHT))


def gain(result, noisy=NOISY, clean=CLEAN):
    """In dB."""
    before, after = (np.mean((x * 1.0 - clean) ** 2) for x in (noisy, result))
    return 10 * np.log10(before / after)


def denoised(folder, codes, *tags, **options):
    (outcome,) = denoise_files([write_dng(folder / "a.dng", codes, *tags, **options)]).outcomes
    return outcome.output


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return read_codes(denoised(tmp_path_factory.mktemp("usual"), NOISY))


def test_noise_is_removed_at_the_sensors_depth(usual):
    assert gain(usual) > 6 and len(np.unique(usual)) > 1000


STORAGE = {
    "big-endian strips": {"byteorder": ">", "rowsperstrip": 50},
    "packed": {"bitspersample": 12},
    "tiles": {"tile": (80, 96)},
    "lossless JPEG": {"compression": 7, "tile": (80, 96), "preview": True},
    "JPEG XL": {"compression": 52546, "compressionargs": {"lossless": True}, "tile": (128, 128)},
    "deflate strips": {"compression": 8, "predictor": True, "rowsperstrip": 50},
    "a preview first": {"preview": True},
}


@pytest.mark.parametrize("form", STORAGE)
def test_every_form_of_storage_gives_the_same_values_and_keeps_its_tags(form, usual, tmp_path):
    result = denoised(tmp_path, NOISY, **STORAGE[form])
    np.testing.assert_array_equal(read_codes(result), usual)
    with rawpy.imread(str(result)) as developer:
        np.testing.assert_array_equal(developer.raw_image, usual)
    tags = []
    for path in tmp_path / "a.dng", result:
        with tifffile.TiffFile(path) as file:
            pages = file.pages.first, main_page(file)
            tags.append({tag.name: tag.value for page in pages for tag in page.tags})
    assert tags[0].keys() - tags[1].keys() - {"Predictor"} == {"NoiseProfile", "NewRawImageDigest"}
    storage = ("Offsets", "ByteCounts", "Compression", "RowsPerStrip")
    assert all(
        value == tags[0][name] for name, value in tags[1].items() if not name.endswith(storage)
    )
    # The old values leave no dead weight. Only JPEG XL packs better than what replaces it.
    assert form == "JPEG XL" or result.stat().st_size <= (tmp_path / "a.dng").stat().st_size


@pytest.mark.parametrize(("phase", "top", "left"), [("GRBG", 0, 1), ("GBRG", 1, 0), ("BGGR", 1, 1)])
def test_any_phase_and_odd_sides_give_the_same_picture(phase, top, left, usual, tmp_path):
    result = read_codes(denoised(tmp_path, NOISY[top:, left:], pattern=PHASES[phase]))
    assert gain(result, NOISY[top:, left:], CLEAN[top:, left:]) > gain(usual) - 0.1
    assert np.abs(result * 1.0 - usual[top:, left:])[70:, 70:].mean() < 0.5


def test_masked_borders_stay_and_the_pattern_starts_inside_them(usual, tmp_path):
    framed = np.pad(NOISY, [(3, 5), (7, 1)], constant_values=250)
    result = read_codes(denoised(tmp_path, framed, (50829, "I", 4, (3, 7, 195, 263))))
    np.testing.assert_array_equal(result, np.pad(usual, [(3, 5), (7, 1)], constant_values=250))


def test_black_levels_by_channel_row_and_column_are_taken_off(usual, tmp_path):
    rng = np.random.default_rng(0)
    down, across = rng.integers(-40, 1, 192), rng.integers(-40, 1, 256)
    down[0] = across[0] = 0
    levels = np.array([[256, 216], [236, 196]])
    lowered = np.tile(levels - 256, (96, 128)) + down[:, None] + across
    tags = (50713, "H", 2, (2, 2)), rationals(50714, levels)
    tags += rationals(50715, across, "2i"), rationals(50716, down, "2i")
    result = read_codes(denoised(tmp_path, (NOISY + lowered).astype(np.uint16), *tags))
    assert np.abs(result - lowered - usual).max() <= 1


def test_a_linearization_table_is_followed_both_ways(usual, tmp_path):
    table = np.rint(np.linspace(0, 1, 1024) ** 2 * 4095).astype(np.uint16)
    codes = np.rint(np.sqrt(NOISY / 4095) * 1023).astype(np.uint16)
    result = read_codes(denoised(tmp_path, codes, (50712, "H", 1024, table)))
    assert gain(table[result]) > gain(usual) - 0.3


def test_rows_and_columns_that_are_stored_in_fields_are_put_back(usual, tmp_path):
    fields = np.block([[NOISY[y::2, x::2] for x in (0, 1)] for y in (0, 1)])
    result = denoised(tmp_path, fields, (50975, "H", 1, 2), (52547, "H", 1, 2))
    np.testing.assert_array_equal(read_codes(result), usual)
    with tifffile.TiffFile(result) as file:
        assert 50975 not in file.pages.first.tags


@pytest.mark.parametrize("profile", [None, (2e-5, 1e-8), (1e-1, 1e-2)])
def test_a_missing_or_wrong_profile_is_measured_instead(profile, usual, tmp_path):
    source = write_dng(tmp_path / "a.dng", NOISY, profile=profile)
    with pytest.warns(UserWarning, match="its noise was measured"):
        assert gain(read_codes(denoise(source))) > gain(usual) - 0.2


def test_clipped_highlights_and_flagged_pixels_stay_but_hot_pixels_go(tmp_path):
    codes = as_codes(shot(LIGHT * np.where(np.arange(256) < 100, 8, 0.1)))
    hot, flagged = (slice(21, 170, 30), 201), (slice(10, 170, 30), 150)
    codes[hot], codes[flagged] = 4095, 0
    opcodes = struct.pack(">7I", 1, 4, 0x01030000, 0, 8, 0, 0)
    result = read_codes(denoised(tmp_path, codes, (51008, 7, len(opcodes), opcodes)))
    clipped = codes[:, :100] == 4095
    assert clipped.mean() > 0.1 and (result[:, :100][clipped] == 4095).mean() > 0.999
    assert not result[flagged].any() and np.median(result[hot]) < 1000


def test_a_nearly_clean_mosaic_keeps_its_means(tmp_path):
    codes = as_codes(shot(LIGHT, 5e-5, 1e-8))
    result = read_codes(denoised(tmp_path, codes, profile=(5e-5, 1e-8)))
    before, after = ((x.reshape(96, 2, 128, 2) - 256.0).mean((0, 2)) for x in (codes, result))
    np.testing.assert_allclose(after, before, rtol=0.003)
    assert gain(result, codes) > 0


def test_strength_blends_with_the_input(usual, tmp_path):
    source = write_dng(tmp_path / "a.dng", NOISY)
    np.testing.assert_array_equal(
        read_codes(denoise(source, tmp_path / "0.dng", strength=0)), NOISY
    )
    half = read_codes(denoise(source, strength=0.5))
    assert np.abs(half - (usual / 2 + NOISY / 2)).max() <= 1


@pytest.mark.parametrize("options", [{}, {"compression": 8, "tile": (128, 128)}])
def test_a_linear_dng_is_denoised_as_a_photo(options, tmp_path):
    light = (through_a_lens(192, 256) / 255) ** 2.2 / 2
    clean, noisy = as_codes(light), as_codes(shot(light))
    levels = (50714, "H", 3, (256,) * 3), (50717, "H", 3, (4095,) * 3)
    result = denoised(tmp_path, noisy, *levels, **options)
    assert gain(read_codes(result), noisy, clean) > 5
    with rawpy.imread(str(result)) as developer:
        np.testing.assert_array_equal(developer.raw_image[..., :3], read_codes(result))


def test_a_folder_may_hold_both_kinds_and_names_what_it_passes_over(tmp_path):
    write_dng(tmp_path / "in" / "a.DNG", NOISY)
    save_image(tmp_path / "in" / "a.jpg", photo(32, 32))
    (tmp_path / "in" / "b.nef").write_bytes(b"II*\0")
    result = denoise_files([tmp_path / "in"], tmp_path / "out")
    assert result.passed and [path.name for path in result.passed_over] == ["b.nef"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.DNG", "a.jpg"]


def test_another_raw_model_is_given_linear_planes(tmp_path):
    layer = torch.nn.Conv2d(4, 4, 1, bias=False)
    layer.weight.data = torch.diag(torch.tensor([0.5, 1, 1, 1]))[..., None, None]
    model = open_denoiser(convert(layer, "fp32", tmp_path, task="raw", sigma=5).files[0])
    source = write_dng(tmp_path / "a.dng", CLEAN[1:], pattern=PHASES["GBRG"])
    expected = CLEAN * 1.0
    expected[::2, ::2] = (expected[::2, ::2] + 256) / 2
    assert np.abs(read_codes(denoise(source, model=model)) - expected[1:]).max() <= 0.5
    with pytest.raises(InputError, match="not a photo to a photo"):
        denoise(photo(16, 16), model=model)


REFUSED = {
    "X-Trans": {"pattern": (1, 1, 0, 1, 1, 2, 1, 1, 2, 1, 1, 0, 2, 0, 1, 0, 2, 1) * 2},
    "quad Bayer": {"pattern": (0, 0, 1, 1) * 2 + (1, 1, 2, 2) * 2},
    "non-Bayer": {"pattern": (0, 1, 2, 1)},
}


@pytest.mark.parametrize("kind", REFUSED)
def test_other_mosaics_are_refused_by_name(kind, tmp_path):
    with pytest.raises(InputError, match=f"{kind} mosaic.*develop it"):
        denoised(tmp_path, NOISY, **REFUSED[kind])


def test_a_dng_is_written_only_as_one(tmp_path):
    source = write_dng(tmp_path / "a.dng", NOISY)
    for given, output in (source, "b.jpg"), (save_image(tmp_path / "a.png", photo(9, 9)), "b.dng"):
        with pytest.raises(InputError, match="only as a DNG"):
            denoise(given, tmp_path / output)


@pytest.mark.filterwarnings("ignore:.*its noise was measured")
def test_a_damaged_file_gives_an_error_or_a_dng_and_is_never_touched(tmp_path):
    options = {"compression": 7, "tile": (32, 32), "preview": True}
    sound = write_dng(source := tmp_path / "a.dng", NOISY[:48, :64], **options).read_bytes()
    with tifffile.TiffFile(source) as file:
        start, model = main_page(file).offset, open_denoiser("edge-raw")
    rng, errors = np.random.default_rng(0), 0
    for turn in range(120):
        data = bytearray(sound[: rng.integers(len(sound))] if turn < 20 else sound)
        if turn >= 20:
            data[start + rng.integers(330)] = rng.integers(256)
        source.write_bytes(data)
        try:
            denoise(source, model=model, overwrite=True)
            assert turn >= 20
        except InputError as error:
            errors += str(error).startswith(str(tmp_path))
        assert source.read_bytes() == data
    assert errors > 40
