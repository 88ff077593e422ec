import subprocess
import sys


def test_a_file_that_is_read_in_part_is_closed_without_complaint(tmp_path):
    """Python 3.14 prints a failure to close, as earlier ones do in development mode."""
    (tmp_path / "names").write_text("Oslo\nLima\n")
    script = "from pivotlink.textio.files import *; print(next(read_lines('names')), end='')"
    command = [sys.executable, "-X", "dev", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Oslo\n", "")
