"""pbpca replaces or removes only what it wrote, and what nobody has edited since."""

import os
import resource
import shutil
import subprocess
import sys

import h5py
import pytest

from pbpca import api, files
from pbpca.files import OwnFiles


def export(project, file_format, *options):
    return project.call("export", project.out, "--format", file_format, "-o", project.folder / "export", *options)


def test_a_target_table_named_as_the_catalogue_stops_the_run(project):
    project.add("a")
    table = "id,numax,spectrum\na,120,0.txt\n"
    (project.folder / "stars.csv").write_text(table)
    project.file.write_text("targets: stars.csv\n")
    done = project.call("run", project.file, "-o", project.folder)
    assert (done.exit_code, project.calls()) == (2, [])
    assert "stars.csv" in done.output
    assert (project.folder / "stars.csv").read_text() == table
    assert not (project.folder / "survey.json").exists()


@pytest.mark.parametrize(
    "name", ["modes.csv", "ratios.csv", "catalogue.h5", "stars/a.h5", "failures/a.json", "logs/a.log"]
)
def test_a_users_file_stops_the_run_before_any_work(project, name):
    project.add("a")
    (project.out / name).parent.mkdir(parents=True)
    (project.out / name).write_text("id,n,l,nu\na,9,0,102\n")
    done = project.run()
    assert (done.exit_code, project.calls()) == (2, [])
    assert f"{name} is not pbpca's" in done.output
    assert (project.out / name).read_text() == "id,n,l,nu\na,9,0,102\n"


def test_a_users_hdf5_file_is_no_damaged_result(done):
    with h5py.File(done.out / "stars/c.h5", "w") as file:
        file["mine"] = [1, 2]
    before = (done.out / "stars/c.h5").read_bytes()
    done.add("c")
    assert "c.h5 is not pbpca's" in done.run().output
    assert (done.out / "stars/c.h5").read_bytes() == before


def test_an_edited_table_is_kept_and_the_others_go_on(done):
    edited = done.modes() + "a,1,0,5\n"
    (done.out / "modes.csv").write_text(edited)
    done.add("c")
    assert "modes.csv was edited" in done.run("--quiet").output
    assert (done.modes(), list(done.stars())) == (edited, ["a", "b", "c"])
    assert len(api.read_catalogue(done.out)[1]) == 18
    (done.out / "modes.csv").unlink()
    done.run()
    assert done.modes().count("\n") == 19


def test_the_tables_are_still_ours_when_every_record_is_lost(done):
    shutil.rmtree(done.out / ".pbpca")
    (done.out / ".pbpca-catalogue.json").unlink()
    done.add("c")
    assert "edited" not in done.run().output
    assert list(done.stars()) == ["a", "b", "c"]


def test_export_spares_a_users_file_and_an_edited_one(done):
    folder = done.folder / "export"
    folder.mkdir()
    (folder / "stars.tex").write_text("my table")
    refused = export(done, "latex")
    assert (refused.exit_code, [path.name for path in folder.iterdir()]) == (2, ["stars.tex"])
    assert "stars.tex is not pbpca's" in refused.output

    export(done, "basta")
    (folder / "a.fre").write_text("my modes")
    before = (folder / "b.fre").read_text()
    done.run("--force", "--only", "a")
    done.targets["b"]["rv"] = 100
    done.save()
    assert "a.fre was edited" in export(done, "basta").output
    assert (folder / "a.fre").read_text() == "my modes"
    assert (folder / "b.fre").read_text() != before


@pytest.mark.parametrize("record", ["", "[1]", '{"a.fre": 3, "../0.txt": "x"}'])
def test_a_damaged_record_of_an_export_is_made_again(done, record):
    export(done, "basta")
    (done.folder / "export/.pbpca-basta.json").write_text(record)
    assert export(done, "basta").exit_code == 0
    done.targets["a"]["reject"] = True
    done.save()
    export(done, "basta")
    assert [path.name for path in (done.folder / "export").glob("*.fre")] == ["b.fre"]


def test_a_full_disk_leaves_no_part_of_an_export(done):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    command = [
        sys.executable,
        "-B",
        "-m",
        "pbpca",
        "export",
        done.out,
        "--format",
        "basta",
        "-o",
        done.folder / "export",
    ]
    stopped = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True, check=False)
    assert (stopped.returncode, len(stopped.stderr.splitlines())) == (1, 1)
    assert "a.xml" in stopped.stderr
    assert {path.name for path in (done.folder / "export").iterdir()} == {"a.fre", ".pbpca-basta.json"}
    assert export(done, "basta").exit_code == 0


def test_slurm_keeps_a_sites_directives(project, monkeypatch):
    def slurm(*options):
        return project.call("slurm", project.file, "-o", project.out, *options)

    monkeypatch.setenv("PATH", str(project.trouble))
    project.add("a", "b")
    slurm()
    script = project.out / "slurm/array.sh"
    edited = script.read_text().replace("#SBATCH --nodes", "#SBATCH --qos=ours\n#SBATCH --nodes")
    script.write_text(edited)
    assert "array.sh was edited, and is kept" in slurm().output
    refused = slurm("--shards", 2, "--submit")
    assert (refused.exit_code, script.read_text()) == (2, edited)
    assert "lacks these options" in refused.output


def test_a_users_picture_and_file_are_not_replaced(done):
    (done.out / "plots").mkdir()
    mine = done.out / "plots/a_spectrum.png"
    mine.write_text("mine")
    assert done.call("plot", done.out, "--kind", "spectrum").exit_code == 2
    assert done.call("predict", "--numax", 100, "--plot", mine).exit_code == 2
    with pytest.raises(api.InputError, match="not pbpca's"):
        api.open_star(done.out, "a").save(mine)
    assert mine.read_text() == "mine"


def test_a_large_file_is_known_after_a_copy_and_its_edit_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_LARGE", 10)
    with OwnFiles(tmp_path, "x") as own:
        own.write("a", b"0" * 600_000)
    for content, ownership in ((b"0" * 600_000, "untouched"), (b"1" + b"0" * 599_999, "edited")):
        (tmp_path / "a").write_bytes(content)
        os.utime(tmp_path / "a", (1, 1))
        assert OwnFiles(tmp_path, "x").ownership("a") == ownership


def test_a_killed_writer_leaves_its_files_listed(tmp_path):
    OwnFiles(tmp_path, "x").write("sub/a", b"1")  # never closed
    with OwnFiles(tmp_path, "x") as own:
        assert own.write("sub/a", b"2", made_from="this")
    assert (OwnFiles(tmp_path, "x").made_from("sub/a"), (tmp_path / "sub/a").read_text()) == ("this", "2")
