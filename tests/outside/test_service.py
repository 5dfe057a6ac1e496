"""The daemon and the relay as systemd sees them, and `braggd check`."""

import os
import signal
import socket
import subprocess

import pytest
import zmq

from beamline import get, metric
from conftest import BRAGGD, wait_for
from formats import Stream2


class Manager:
    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(address.replace("@", "\0"))
        self.socket.settimeout(120)
        self.environment = os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "400000"}

    def hears(self, *states):
        """In this order, with anything between them."""
        for state in states:
            while self.socket.recv(4096).decode() != state:
                pass


@pytest.fixture
def manager(beamline):
    listening = Manager(f"{beamline.folder}/notify")
    with listening.socket:
        yield listening


def start_relay(beamline, *options, **how):
    return beamline.launch("relay", "--source", beamline.source, "--forward", "tcp://127.0.0.1:*",
                           "--tee", "tcp://127.0.0.1:*", *options, **how)


def check(*options):
    """The exit status, and each line's verdict and text by its subject."""
    done = subprocess.run([BRAGGD, "check", *options], capture_output=True, text=True, timeout=120)
    lines = [line.split(maxsplit=2) for line in done.stdout.splitlines()]
    return done.returncode, {what: f"{verdict} {text}" for verdict, what, text in lines}


def check_serve(beamline, **changed):
    options = {"source": beamline.source, "publish": "tcp://127.0.0.1:*", "http": "127.0.0.1:0", "device": "cpu",
               "output": beamline.output} | changed
    return check(*[f"--{name}={value}" for name, value in options.items()])


def test_the_manager_hears_of_readiness_health_and_stopping(beamline, manager):
    daemon = beamline.launch("serve", "--source", beamline.source, "--publish", "inproc://a", env=manager.environment)
    assert manager.socket.recv(4096) == b"READY=1"
    assert get(daemon, "/healthz") == (200, "ok\n")
    manager.hears("STATUS=healthy", "WATCHDOG=1", "WATCHDOG=1")
    daemon.terminate()
    manager.hears("STOPPING=1")
    assert daemon.wait(60) == 0


def test_the_socket_may_have_an_abstract_name(beamline):
    manager = Manager(f"@{beamline.folder}")
    with manager.socket:
        start_relay(beamline, env=manager.environment)
        manager.hears("READY=1", "WATCHDOG=1")


def test_a_relay_with_no_writer_says_so_and_is_not_restarted(beamline, manager):
    relay = start_relay(beamline, "--queue-mb", "1", env=manager.environment)
    beamline.send(*[[bytes(600000)]] * 3)
    manager.hears("STATUS=the writer is absent or slow, and its queue is full", "WATCHDOG=1")
    relay.send_signal(signal.SIGHUP)
    wait_for(lambda: "nothing to reload" in relay.log.read_text())
    assert relay.poll() is None
    relay.kill()
    relay.wait()


def test_a_reload_holds_for_later_series_and_a_bad_file_changes_nothing(beamline, manager):
    config = beamline.folder / "braggd.toml"
    config.write_text("distance = 111\nwavelength = 0.7\n")
    daemon = beamline.serve("--config", config, "--polarisation", "0.9", env=manager.environment)

    def reload(text):
        config.write_text(text)
        daemon.send_signal(signal.SIGHUP)
        manager.hears("RELOADING=1", "READY=1")

    beamline.send(Stream2().start(1, 1))
    beamline.next("start", detector_series_id=1)
    reload("distance = 222\npolarisation = 0.5\nqueue_mb = 77\n")
    beamline.send(Stream2().frame(1, 0), Stream2().end(1))
    assert beamline.ended(detector_series_id=1)["settings"]["distance"] == 111
    settings = beamline.collect(2)["settings"]
    assert (settings["distance"], settings["polarisation"]) == (222, 0.9) and settings.get("wavelength") != 0.7
    assert "--queue-mb has changed, and needs a restart" in daemon.log.read_text()

    for series, bad in enumerate(["distance = [", "distance = 333\ndistanse = 1", "distance = 333\ncell = [1, 2]"], 3):
        reload(bad)
        assert beamline.collect(series)["settings"] == settings
    assert daemon.log.read_text().count("the old settings stay in force") == 3


def test_an_emptied_file_is_not_reloaded(beamline):
    config = beamline.folder / "braggd.toml"
    config.write_text(f'source = "{beamline.source}"\npublish = "inproc://a"\ndistance = 111')
    daemon = beamline.launch("serve", "--config", config)
    config.write_text("")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: "the old settings stay in force" in daemon.log.read_text())


def test_the_log_follows_the_source(beamline):
    daemon = beamline.serve()
    wait_for(lambda: f"connected to {beamline.source}" in daemon.log.read_text())
    beamline.detector.close()
    wait_for(lambda: f"{beamline.source} has gone" in daemon.log.read_text())


@pytest.mark.parametrize("words, config, advice", [
    ("srve", "", "did you mean serve?"),
    ("help", "", "did you mean --help?"),
    ("serve --idle-timeout 0", "", "expected a number above 0"),
    ("serve --config absent.toml", "", "check the path"),
    ("serve --config .", "", "check the path"),
    ("serve --config c.toml", "tee = 'a'", "it is for braggd relay (c.toml)"),
    ("serve --config c.toml", "queue_mb = 0", "(c.toml)"),
    ("serve --config c.toml", "[serve]", "write each key plainly"),
    ("process .", "", "give its master file"),
    ("simulate --output c.toml/frames", "", "choose another with --output"),
    ("simulate --output .", "", "frames that are not simulated")])
def test_a_mistake_is_met_with_what_to_do(tmp_path, words, config, advice):
    (tmp_path / "c.toml").write_text(config)
    (tmp_path / "master.h5").touch()
    done = subprocess.run([BRAGGD, *words.split()], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode != 0 and advice in done.stderr


@pytest.mark.parametrize("is_journal", [True, False])
def test_lines_for_the_journal_have_a_priority_and_no_time(tmp_path, is_journal):
    log = tmp_path / "log"
    with log.open("w") as file:
        stream = log.stat() if is_journal else tmp_path.stat()
        subprocess.run([BRAGGD, "serve"], stderr=file,
                       env=os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"})
    assert log.read_text().startswith("<3>serve needs") == is_journal
    assert (" error: serve needs" in log.read_text()) != is_journal


def test_check_passes_a_good_configuration_and_the_source_never_sees_it(beamline):
    events = beamline.detector.get_monitor_socket(zmq.EVENT_ACCEPTED)
    status, found = check_serve(beamline)
    assert status == 0 and set(found) == {"configuration", "cards", "output", "scratch", "publish", "http", "source"}
    assert found["source"].startswith("ok") and not beamline.output.exists()
    assert not events.poll(300)
    beamline.socket(zmq.PULL).connect(beamline.source)
    assert events.poll(60000)


def test_check_says_how_to_mend_each_fault(beamline):
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        (beamline.folder / "file").touch()
        status, found = check_serve(beamline, source=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", http=address,
                                    publish=f"tcp://{address}", output=beamline.folder / "file/results", device="63")
    assert status == 1
    for what, remedy in {"source": "stream on", "http": "--http", "publish": "--publish", "output": "--output",
                         "cards": "--device"}.items():
        assert found[what].startswith("FAIL") and remedy in found[what]


def test_check_leaves_a_running_daemon_its_sockets(beamline):
    forward = f"ipc://{beamline.folder}/writer"
    daemon = beamline.serve("--forward", forward)
    status, found = check_serve(beamline, publish=beamline.publish, forward=forward)
    assert status == 1 and "in use" in found["publish"] and "in use" in found["forward"]
    beamline.check_next_series()
    assert metric(daemon, "braggd_writer_disconnections_total") == 0


@pytest.mark.parametrize("prefix", ["", "@"])
def test_check_tells_a_live_local_source_from_a_dead_one(beamline, prefix):
    name = f"{prefix}{beamline.folder}/local"
    with socket.socket(socket.AF_UNIX) as source:
        source.bind(name.replace("@", "\0"))
        source.listen()
        assert check_serve(beamline, source=f"ipc://{name}")[1]["source"].startswith("ok")
    assert check_serve(beamline, source=f"ipc://{name}")[1]["source"].startswith("FAIL")


def test_check_notes_an_output_that_the_unit_would_lose(beamline):
    assert "data disk" in check_serve(beamline, output="/var/tmp/results")[1]["output"]
    assert "data disk" not in check_serve(beamline, output="/dev/shm/tmp")[1]["output"]


def test_check_knows_a_relay_and_a_wrong_key(beamline):
    config = beamline.folder / "relay.toml"
    text = f'source = "{beamline.source}"\nforward = "ipc://{beamline.folder}/a"\ntee = "ipc://{beamline.folder}/b"\n'
    config.write_text(text + 'http = "127.0.0.1:0"')
    status, found = check("--config", config)
    assert status == 0 and set(found) == {"configuration", "tee", "forward", "http", "source"}
    config.write_text(text + "qeue_mb = 1")
    assert check("--config", config) == (2, {})
