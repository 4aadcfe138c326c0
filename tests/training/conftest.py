import pytest

MODEL = '[model]\nfamily = "hetgan"\nblocks = 1\nwidth = 8\n'


@pytest.fixture
def recipe(tmp_path):
    def write(*stages, model=MODEL):
        common = "[[stages]]\nbatch = 2\npatch = 12\nwarmup = 2\n"
        path = tmp_path / "mine.toml"
        path.write_text(
            model + "".join(common + stage.replace("; ", "\n") + "\n" for stage in stages)
        )
        return path

    return write
