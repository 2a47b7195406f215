"""Other tools' results as runs. An importer is one module, listed in `formats.py`."""

from benchive.archive.importers.importing import Outcome, import_paths, read_file

__all__ = ["Outcome", "import_paths", "read_file"]
