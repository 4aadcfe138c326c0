"""Where an exported model goes in an Android project."""

from pathlib import Path

from hetgan_edge.errors import InputError
from hetgan_edge.outputs import require_writable


def assets_folder(project: Path) -> Path:
    """The assets of `project`, which is a Gradle project with an `app` module, or the module."""
    for main in (project / "app" / "src" / "main", project / "src" / "main"):
        if (main / "AndroidManifest.xml").is_file():
            require_writable(main / "assets")
            return main / "assets"
    raise InputError(
        f"{project}: not an Android project; it has no app/src/main/AndroidManifest.xml"
    )
