"""What a user sees on a terminal."""

import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import suppress

import pytest


@pytest.fixture
def terminal():
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 120))
    os.set_blocking(screen, False)
    shown = bytearray()

    def text():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 100_000))
        return shown.decode(errors="replace")

    yield device, text
    os.close(screen)
    os.close(device)


def test_one_slow_star_shows_its_stage_and_its_time(project, terminal):
    device, text = terminal
    project.add("slow")
    (project.trouble / "slow").write_text("hang")
    process = project.start(stderr=device)
    project.wait_for(lambda: len(set(re.findall(r"slow: peakbag, (\d+) s", text()))) > 1)
    (project.trouble / "slow").unlink()
    assert process.wait(timeout=30) == 0


@pytest.mark.parametrize("command", [["plot", "--kind", "spectrum"], ["report"]])
def test_plot_and_report_count_their_stars(done, terminal, command):
    device, text = terminal
    subprocess.run([sys.executable, "-m", "pbpca", *command, done.out, "-j", "1"], stderr=device, check=False)
    assert re.search(r"\| [0-2]/2 \[", text())
