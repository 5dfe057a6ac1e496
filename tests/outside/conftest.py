"""A real daemon and a simulated detector, each a process of its own, for tests that use outside programs."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BRAGGD = os.environ.get("BRAGGD", str(ROOT / "build/bin/braggd"))
TOKEN = "s3cret"
IN_CONDA = Path(sys.prefix, "conda-meta").exists()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def needs(*programs):
    """Marks a test that drives programs which conda-forge lacks. Anywhere else, their absence fails it."""
    absent = [each for each in programs if not shutil.which(each)]
    return pytest.mark.skipif(bool(absent) and IN_CONDA, reason=f"it needs {absent}")


class Daemon:
    grid = "--grid 8x5 --resolution 2.6".split()
    rotation = "--frames 80 --oscillation 1 --resolution 2.8 --cell 62,62,62,90,90,90 --space-group P432".split()
    serial = "--frames 60 --resolution 2.8 --hit-rate 0.8 --flicker 0.3".split()

    def __init__(self, folder):
        self.source, self.results = f"ipc://{folder}/in", f"ipc://{folder}/out"
        self.folder, self.processes = folder, []
        self.serve()

    def serve(self, *options):
        log = self.folder / "log"
        self.process = self.start(
            BRAGGD, "serve", "--source", self.source, "--publish", self.results, "--output", self.folder,
            "--allow-folder", self.folder, "--http", getattr(self, "url", "//127.0.0.1:0").split("//")[1], *options,
            stderr=log.open("w"))
        self.url = wait_for(lambda: re.search(r"(http://\S+)/", log.read_text()))[1]

    def restart(self, *options, kill=False):
        """The new daemon has the same addresses."""
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(60)
        self.serve(*options)

    def start(self, *command, **options):
        self.processes.append(subprocess.Popen(command, env=os.environ | {"BRAGGD_TOKEN": TOKEN}, **options))
        return self.processes[-1]

    def request(self, path, body=None, method=None, **headers):
        """Returns the status, the content type and the bytes."""
        request = urllib.request.Request(
            self.url + path, body, {"Authorization": f"Bearer {TOKEN}"} | headers,
            method=method or ("PUT" if body else "GET"))
        try:
            reply = urllib.request.urlopen(request, timeout=60)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.headers.get_content_type(), reply.read()

    def api(self, path, settings=None):
        status, _, body = self.request(f"/api/v1/{path}", settings and json.dumps(settings).encode())
        assert status == 200
        return json.loads(body)

    def stream(self, recipe, **settings):
        if settings:
            self.api("next-series", settings)
        return self.start(BRAGGD, "simulate", "--bind", self.source, *recipe, stdout=subprocess.DEVNULL)

    def collect(self, recipe, **settings):
        """Streams a series, and returns its summary."""
        before = len(self.api("series"))
        assert self.stream(recipe, **settings).wait(120) == 0
        wait_for(lambda: len(listed := self.api("series")) > before and listed[0]["complete"])
        return self.api(f"series/{self.api('series')[0]['series']}")


@pytest.fixture
def daemon(tmp_path_factory):
    running = Daemon(tmp_path_factory.mktemp("d"))
    yield running
    for process in reversed(running.processes):
        process.terminate()
        process.wait(60)
    assert running.process.returncode == 0


@pytest.fixture
def beamline(tmp_path_factory):
    from beamline import Beamline  # which imports this file

    rig = Beamline(tmp_path_factory.mktemp("b"))
    yield rig
    rig.close()
