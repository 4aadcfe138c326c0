import json
import re
import shlex

import numpy as np
import pytest
import torch
from torch import nn

import hetgan_edge
from hetgan_edge.quant import context
from hetgan_edge.quant.gates import with_free_gates
from hetgan_edge.validation.crops import CROP_SIDE, furthest_apart, most_textured
from hetgan_edge.validation.report import plot
from tests.support import Net, export, smoother


@pytest.fixture(scope="module")
def passed(model, clean, tmp_path_factory):
    return hetgan_edge.convert(model, "int8", tmp_path_factory.mktemp("out"), val=clean, sigma=30)


def header(result):
    page = next(path for path in result.files if path.suffix == ".html").read_text()
    return page.partition("</header>")[0].partition("<header")[2]


def test_the_page_opens_with_what_was_written_its_gain_its_cost_and_the_data(passed):
    (run,), text = passed.report.evaluations, header(passed)
    after = min(row.psnr for row in run.rows[1:])
    assert "Wrote tiny.int8.tflite and .onnx" in text and run.data in text
    assert f"gains {after - run.noisy.psnr:.2f} dB over the noisy input" in text
    loss = max(row.drop.psnr for row in run.rows[1:])
    assert (
        f"loses {loss:z.4f} dB of PSNR against float ({run.condition}), within the limit of 0.1"
        in text
    )
    assert "Passed. " in text and "on its worst image" in text and "on the colour charts" in text


def test_a_failure_opens_with_its_cause(model, clean, tmp_path):
    missed = hetgan_edge.convert(model, "int8-minmax", tmp_path, val=clean, max_drop=-1)
    assert re.search("No model was written, because.*too much.*over the limit", header(missed))
    torch.manual_seed(0)
    (source := tmp_path / "a.onnx").write_bytes(export(nn.Conv2d(3, 3, 1)).SerializeToString())
    ruined = hetgan_edge.convert(source, "int8", tmp_path, val=clean)
    assert re.search("does not improve its input.*dB below the noisy input", header(ruined))


def test_two_models_in_one_folder_each_keep_their_report(model, clean, tmp_path):
    for name in "first", "second":
        hetgan_edge.convert(model, "fp16", tmp_path, val=clean, name=name)
    for file, name in (
        ("first.fp16.report", "first"),
        ("second.fp16.report", "second"),
        ("report", "second"),
    ):
        assert f"Wrote {name}.fp16.tflite" in (tmp_path / f"{file}.html").read_text()
        assert json.loads((tmp_path / f"{file}.json").read_text())["rows"][0]["model"] == name


def test_crops_show_the_worst_images_once_and_in_every_version(passed):
    reference, row, _ = passed.report.rows
    drops = {name: reference.images[name].psnr - scores.psnr for name, scores in row.images.items()}
    assert [crops.image for crops in row.worst_crops] == sorted(drops, key=drops.get)[:-3:-1]
    for crops in (*row.worst_crops, row.textured_crop):
        errors = [
            np.mean((pixels.astype(int) - crops.clean) ** 2)
            for pixels in (crops.noisy, crops.reference, crops.output)
        ]
        assert errors[0] > max(errors[1:]) > 0
    page = passed.files[3].read_text()
    for version in "clean", "noisy", "float", "int8-ptq":
        assert page.count(f'<img alt="{version}"') == 3


def test_the_top_links_to_each_section_and_every_figure_can_show_its_heading(passed):
    page = passed.files[3].read_text()
    links = re.findall(r'href="#([\w-]+)"', page.partition("<h2")[0])
    assert "layers-1" in links and all(page.count(f'id="{link}"') == 1 for link in links)
    tables = re.findall(r'<table class="figures">(.*?)</table>', page, re.DOTALL)
    assert tables
    for table in tables:
        heading, *rows = table.split("</tr>")[:-1]
        for row in rows:
            assert re.findall('data-label="(.*?)"', row) == re.findall("<th>(.*?)</th>", heading)


def test_a_file_without_a_reference_still_gets_crops(passed, clean, tmp_path):
    hetgan_edge.validate(passed.files[0], clean, output=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.count('<img alt="clean"') == 3 and 'alt="float"' not in page


def test_crops_find_the_error_and_prefer_texture_to_one_edge():
    image = np.zeros((400, 500, 3), np.uint8)
    image[:, 60:] = 200
    image[270:310, 330:380:2] += 6
    for rows, columns in most_textured(image)[1], furthest_apart(image, image // 100 * 100):
        assert rows.start <= 270 and rows.stop == rows.start + CROP_SIDE >= 310
        assert columns.start <= 330 and columns.stop >= 380


def test_layers_come_worst_first_under_their_own_names_with_flags_that_pin_them(clean, tmp_path):
    torch.manual_seed(0)
    module = Net(
        lambda m, x: m.smooth(x) + m.tail(torch.relu(m.head(x))) / 20,
        smooth=smoother(3),
        head=nn.Conv2d(3, 8, 3, padding=1),
        tail=nn.Conv2d(8, 3, 3, padding=1),
    )
    (source := tmp_path / "m.onnx").write_bytes(export(module).SerializeToString())
    common = {"val": clean, "allow_worse": True}
    result = hetgan_edge.convert(source, "int8-ptq", tmp_path, **common)
    errors = result.report.as_json()["sensitivity"]["m"]
    assert list(errors.values()) == sorted(errors.values(), reverse=True)
    assert {"/head/Conv", "/tail/Conv"} < errors.keys()

    flags = re.search("<b>/head/Conv</b>.*?<code>(.*?)</code>", result.files[3].read_text(), re.S)
    assert shlex.split(flags[1]) == ["--keep-float", "/head/Conv", "--keep-float", "/tail/Conv"]
    layers = shlex.split(flags[1])[1::2]
    pinned = hetgan_edge.convert(source, "int8-ptq", tmp_path, keep_float=layers, **common)
    assert not {"/head/Conv", "/tail/Conv"} & pinned.report.as_json()["sensitivity"]["m"].keys()


def test_a_scale_that_was_put_before_a_gate_counts_with_the_gate(clean, tmp_path, monkeypatch):
    def one_each(graph, *_):
        measured.extend(node.output for node in (with_free_gates(graph) or graph).nodes[:-1])
        return dict.fromkeys(measured, 1.0)

    measured = []
    monkeypatch.setattr(context, "sensitivities", one_each)
    torch.manual_seed(0)
    head, tail = nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 3, 3, padding=1)
    module = Net(lambda m, x: x + m.tail(nn.functional.silu(m.head(x))) / 4, head=head, tail=tail)
    (source := tmp_path / "m.onnx").write_bytes(export(module).SerializeToString())
    result = hetgan_edge.convert(source, "int8-ptq", tmp_path, val=clean, allow_worse=True)
    errors = result.report.as_json()["sensitivity"]["m"]
    assert [name for name, error in errors.items() if error == 2] == ["/Sigmoid"]
    assert sum(errors.values()) == len(measured)


def test_a_plot_needs_a_choice_and_spans_at_least_a_decibel(passed, model, clean):
    assert 'class="plot"' not in passed.files[3].read_text()
    report = hetgan_edge.validate(model, clean, settings="fp16,int8-weights")
    (rows,) = plot.comparisons(report.evaluations).values()
    (axes,) = plot.draw(rows).axes
    low, high = axes.get_ylim()
    assert high - low == pytest.approx(1) and axes.get_xlim()[0] == 0
    assert all(low < row.psnr < high for row in rows)
