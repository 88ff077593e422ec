"""A student: what to change in LaBSE's weights so that it gives the same vectors for less work.

- It keeps some of each layer's heads and neurons, with output matrices refitted to them.
- [CLS] and [SEP] hardly depend on the text until the last layers, so their states are constants.
  After that they are alike, so one stands for both.
- `basis` maps vectors to fewer axes, chosen to suit names. Indexes store such vectors, so a later
  student must keep it.
"""

from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file

from pivotlink.textio.shipped import shipped_model


def student_file(fingerprint: str) -> Path:
    """Return where the student of the model with these weights is, if it has one."""
    return shipped_model(f"alignment/encoder/data/student-{fingerprint}.safetensors")


def students_checksum() -> str:
    """Return a hash of the students in use, so that a change to one has it converted again."""
    shipped = sorted(Path(__file__).with_name("data").glob("student-*"))
    files = (student_file(file.stem.removeprefix("student-")) for file in shipped)
    return xxhash.xxh3_64_hexdigest(b"".join(map(Path.read_bytes, files)))


class Student:
    def __init__(self, path: Path) -> None:
        self._parts = load_file(path)
        self.markers = self._parts["markers"]  # [layers, 2, width], as each layer receives them
        self.basis = self._parts["basis"]

    def altered(self, name: str, teachers: np.ndarray) -> np.ndarray:
        """Return the student's form of one of the teacher's tensors."""
        module, _, kind = name.rpartition(".")
        owner, _, last = module.rpartition(".")
        if last == "dense" and f"{owner}.rows" in self._parts:
            if kind == "bias":
                return self._parts[f"{owner}.bias"]
            return self._parts[f"{owner}.rows"] * self._parts[f"{owner}.scales"][:, None]
        block, _, step = owner.rpartition(".")
        if step in ("self", "intermediate"):
            return teachers[self._parts[f"{block}.output.kept"]]
        return teachers
