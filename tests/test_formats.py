"""What a release has stored must open, whole, in every later one. Never rebuild these files."""

import shutil
from pathlib import Path

from pivotlink import Linker

STORED = Path(__file__).parent / "data"


def test_an_updated_index_of_format_1_answers_and_takes_changes(tmp_path):
    """It was built with 200 stations, and then gained a volcano and lost station 7."""
    linker = Linker.open(shutil.copytree(STORED / "format-1", tmp_path / "index"))
    for method in ("default", "paper"):
        assert linker.retrieve("volcán verde", method=method)[0].id == "v1"
    assert linker.retrieve("Станция 12")[0].id == "s12"
    assert linker.entities("s7") == [None]

    (tmp_path / "change.csv").write_text("id,country\nv1,Peru\n")
    linker.update(tmp_path / "change.csv")
    assert linker.entities("v1")[0].to_dict() == {
        "id": "v1",
        "label": "Green Volcano",
        "description": "A mountain; Peru",
        "types": ("Volcano",),
        "aliases": ("Old Smoky",),
    }
