"""Real processes, really killed."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from pbpca.batch.threads import granted_cpus


def survivors(process):
    """The live processes of the group that a run led."""
    listing = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return [line for line in map(str.split, listing.splitlines()) if int(line[0]) == process.pid and line[1][0] != "Z"]


def test_a_dead_or_slow_worker_costs_one_star(project):
    project.add("a", "dies", "b")
    project.add("slow", time_limit=1)
    project.add("c")
    (project.trouble / "dies").write_text("crash")
    (project.trouble / "slow").write_text("hang")
    process = project.start()
    assert "Traceback" not in process.communicate(timeout=120)[0]
    assert process.returncode == 1
    assert project.statuses() == {"a": "ok", "dies": "failed", "b": "ok", "slow": "failed", "c": "ok"}
    assert "SIGKILL" in project.stars()["dies"]["message"]
    assert "time limit" in (project.out / "logs/slow.log").read_text()

    for name in ("dies", "slow"):
        (project.trouble / name).unlink()
    assert {star for star, _ in project.fits_of_run()} == {"dies"}
    project.targets["slow"]["time_limit"] = 2
    assert project.run().exit_code == 0


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM), (os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)],
)
def test_a_stopped_run_leaves_no_orphan_no_failure_and_no_lock(project, send, number):
    project.add("a", "b", "c")
    (project.trouble / "b").write_text("hang")
    process = project.start()
    project.await_peakbag("b")
    send(process.pid, number)
    output = process.communicate(timeout=30)[0]
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in output
    project.wait_for(lambda: not survivors(process), seconds=30)
    assert not list((project.out / "failures").iterdir())

    (project.trouble / "b").unlink()
    assert {star for star, _ in project.fits_of_run()} == {"b", "c"}
    project.run(out=project.folder / "unbroken")
    assert project.modes() == project.modes(project.folder / "unbroken")


def test_overlapping_runs_share_the_work(project):
    project.add(*"abcdef")
    (project.trouble / "a").write_text("hang")
    first = project.start()
    project.await_peakbag("a")
    second = project.start("-j", "2")
    project.await_peakbag("f")
    assert second.poll() is None, "it must wait for the star that the other run holds"
    (project.trouble / "a").unlink()
    assert (first.wait(timeout=60), second.wait(timeout=60)) == (0, 0)
    assert sorted(star for star, stage, _ in project.calls() if stage == "peakbag") == list("abcdef")
    project.run(out=project.folder / "alone")
    assert project.modes() == project.modes(project.folder / "alone")


def test_a_catalogue_that_cannot_be_written_leaves_the_old_one(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    project.add("a")
    project.run()
    project.targets["a"]["rv"] = 10
    project.save()
    before = {path: path.read_bytes() for path in project.out.glob("[!.]*") if path.is_file()}
    command = [sys.executable, "-B", "-m", "pbpca", "collect", project.out]
    done = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert {path: path.read_bytes() for path in project.out.glob("[!.]*") if path.is_file()} == before
    assert not list(project.out.glob(".*.tmp"))


def test_the_default_number_of_workers_follows_slurm(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    monkeypatch.delenv("SLURM_CPUS_ON_NODE", raising=False)
    assert granted_cpus() == 64
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert granted_cpus() == 8
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert granted_cpus() == 4
