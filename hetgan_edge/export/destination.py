"""The files that `convert` is about to write, and what earlier runs left under their names."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.cards import check_name
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.export.android import assets_folder
from hetgan_edge.export.attempts import Attempt
from hetgan_edge.export.fitting import android_files, for_page
from hetgan_edge.export.source import Source
from hetgan_edge.models.catalogue import is_bundled, locate
from hetgan_edge.outputs import refuse_to_replace, require_writable, write_files
from hetgan_edge.targets.formats import ALL_FORMATS, FORMATS
from hetgan_edge.tasks.task import Task
from hetgan_edge.validation.report.files import refuse_to_replace_others, report_files
from hetgan_edge.validation.report.record import Report
from hetgan_edge.web.page import Page, prepare_page


@dataclass(frozen=True)
class Destination:
    """`assets` are an Android project's. `name` is the user's for the files, if they gave one."""

    folder: Path
    precision: str
    name: str | None
    assets: Path | None
    page: Page | None

    @classmethod
    def open(
        cls,
        folder: Path,
        precision: str,
        name: str | None,
        android: str | Path | None,
        web: str | Path | None,
    ) -> "Destination":
        if name is not None:
            check_name(name, "--name")
        require_writable(folder)
        refuse_to_replace_others(folder / "report")
        assets = None if android is None else assets_folder(Path(android))
        return cls(
            folder, precision, name, assets, None if web is None else prepare_page(Path(web))
        )

    def named(self, source: Source) -> Source:
        """Under the files' name. Refuses to replace the source, or a bundled namesake's files."""
        if self.name is None and source.path:
            check_name(source.name, source.path, "; pass --name")
        source = replace(source, name=self.name or source.name)
        written = self._paths(source, *FORMATS) + (self.page.paths if self.page else [])
        refuse_to_replace([source.path] if source.path else [], written)
        refuse_to_replace_others(*self.report_stems(source))
        if is_bundled(source.name):
            self._spare_the_namesake(source)
        return source

    def check(self, source: Source, task: Task) -> None:
        signature = source.graph.signature
        for_photos = not signature.deep and signature.channels != 2 and task.name != "raw"
        if (self.assets or self.page) and not for_photos:
            app, flag = ("Android library", "--android") if self.assets else ("page", "--web")
            raise InputError(
                f"{source.name}: maps {signature}, but the {app} runs only a model from a photo to "
                f"a photo; leave {flag} out"
            )

    def write(self, attempt: Attempt, report: Report, source: Source) -> list[Path]:
        """The report, and the model's files unless they failed. A package counts as one."""
        files = {} if attempt.failures else self._model_files(attempt)
        files |= report_files(report, *self.report_stems(source))
        write_files(files)
        packages = self._paths(source, *ALL_FORMATS.keys() - FORMATS)
        named = (next((x for x in packages if x in path.parents), path) for path in files)
        return list(dict.fromkeys(named))

    def _model_files(self, attempt: Attempt) -> dict[Path, bytes]:
        compiled = {self.folder / name: data for name, data in attempt.on_target.files.items()}
        files = attempt.files | compiled
        files |= android_files(attempt.export, self.assets) if self.assets else {}
        return files | (self.page.files(*for_page(attempt.export)) if self.page else {})

    def report_stems(self, source: Source) -> tuple[Path, Path]:
        return self.folder / "report", self.folder / f"{source.name}.{self.precision}.report"

    def left_over(self, source: Source) -> list[str]:
        """For a failed run, a line naming the earlier files that could be taken for its own."""
        earlier = [str(path) for path in self._paths(source, *FORMATS, "json") if path.exists()]
        line = f"an earlier run left {', '.join(earlier)}, which this report does not describe"
        return [line] if earlier else []

    def _paths(self, source: Source, *suffixes: str) -> list[Path]:
        folders = filter(None, (self.folder, self.assets))
        return [f / f"{source.name}.{self.precision}.{end}" for f in folders for end in suffixes]

    def _spare_the_namesake(self, source: Source) -> None:
        bundled = hashlib.sha256(locate(source.name).read_bytes()).hexdigest()
        for card in self._paths(source, "json") if source.sha256 != bundled else ():
            with blaming(card, "not a readable card"):
                if card.exists() and json.loads(card.read_bytes())["source_sha256"] == bundled:
                    raise InputError(
                        f"{card}: is from the bundled {source.name}, not from these weights; "
                        "pass --name, or choose another folder"
                    )
