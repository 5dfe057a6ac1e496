"""What `cmake --install` and the Debian package leave, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import BRAGGD, IN_CONDA, ROOT, needs

BUILD = Path(BRAGGD).parents[1]
SHARED_FILES = [
    "bin/braggd", "lib/systemd/system/braggd@.service", "lib/systemd/system/braggd-relay@.service",
    "lib/sysusers.d/braggd.conf", "share/bash-completion/completions/braggd", "share/braggd/alerts.yml",
    "share/braggd/dashboard.json", "share/braggd/examples/braggd.toml", "share/braggd/examples/relay.toml",
    "share/doc/braggd/copyright", "share/doc/braggd/docs/running.md", "share/man/man1/braggd.1.gz"]


def run(*command, **how):
    """Its output, with the errors."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **how)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_an_installation_has_every_file_and_runs(prefix):
    assert [name for name in SHARED_FILES if not (prefix / name).is_file()] == []
    assert run(prefix / "bin/braggd", "--version").startswith("braggd 0.")


def test_the_installed_manual_has_no_dead_link(prefix):
    links = [page.parent / name for page in (prefix / "share/doc/braggd").rglob("*.md")
             for name in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())]
    assert len(links) > 50 and [each for each in links if not each.exists()] == []


@needs("systemd-analyze", "man")
def test_systemd_accepts_the_units(prefix):
    units = [prefix / f"lib/systemd/system/{name}@.service" for name in ("braggd", "braggd-relay")]
    assert all(f"ExecStart={prefix}/bin/braggd " in unit.read_text() for unit in units)
    said = run("systemd-analyze", "verify", *units, env=os.environ | {"MANPATH": str(prefix / "share/man")})
    assert "braggd" not in said  # an unknown key is only a warning


@needs("man")
def test_the_man_page_is_sound(prefix):
    page = run("man", "--warnings", "-l", prefix / "share/man/man1/braggd.1.gz", env=os.environ | {"MANWIDTH": "200"})
    assert "warning:" not in page and "braggd relay" in page and "--idle-timeout" in page


@pytest.mark.parametrize("typed, offered", [
    ("re", ["relay", "replay"]), ("--ve", ["--version"]), ("serve --sub", ["--subscribe"]), ("index --sub", [])])
def test_the_shell_completes_commands_and_their_options(prefix, typed, offered):
    script = f"""source {prefix}/share/bash-completion/completions/braggd
        COMP_WORDS=({prefix}/bin/braggd {typed}) COMP_CWORD={len(typed.split())}
        _braggd "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}" """
    assert run("bash", "-c", script).split() == offered


@pytest.mark.skipif(IN_CONDA, reason="a Debian package needs Debian's libraries")
def test_the_package_indexes_a_frame_wherever_it_is_unpacked(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package, = tmp_path.glob("braggd_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libzmq5" in depends and "cuda" not in depends and "cufft" not in depends
    run("lintian", "--fail-on", "error,warning", package)
    run("dpkg-deb", "--extract", package, tmp_path)
    assert [name for name in SHARED_FILES if not (tmp_path / "usr" / name).is_file()] == []
    assert (tmp_path / "usr/lib/systemd/system/braggd@.service").read_text() == (
        ROOT / "systemd/braggd@.service").read_text()

    program = shutil.move(tmp_path / "usr/bin/braggd", tmp_path)
    run(program, "simulate", "--frames", "1", "--output", "frames", cwd=tmp_path)
    run(program, "process", "frames/master.h5", "--output", "results", cwd=tmp_path)
    assert json.loads((tmp_path / "results/summary.json").read_text())["bravais"] == "tP"
