"""The relay and `serve --forward`, between a detector and the facility's writer."""

import random
import re
import signal
import threading
import time
from pathlib import Path

import pytest
import zmq
from beamline import get, metric
from conftest import wait_for
from formats import Stream1, Stream2, image

either = pytest.mark.parametrize("form", ["relay", "serve"])


def start(beamline, form, *options):
    """Returns the forwarding process, and a function that connects a writer to it."""
    forward, beamline.tee = f"ipc://{beamline.folder}/writer", f"ipc://{beamline.folder}/tee"
    own = ["--tee", beamline.tee] if form == "relay" else ["--publish", f"ipc://{beamline.folder}/out"]
    process = beamline.launch(form, "--source", beamline.source, "--forward", forward, *own, *options)

    def connect_writer():
        writer = beamline.socket(zmq.PULL)
        writer.connect(forward)
        return writer

    return process, connect_writer


def noise(count, size=1 << 20):
    return [[random.Random(n).randbytes(size), b"", b"%d" % n] for n in range(count)]


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def memory_mb(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_the_writer_gets_everything_whatever_befalls_the_daemon(beamline, blow):
    relay, connect_writer = start(beamline, "relay", "--queue-mb", "8")
    writer = connect_writer()
    daemon = beamline.serve("--subscribe", source=beamline.tee)
    for _ in range(2 * (beamline.greetings - 9000)):
        writer.recv_multipart()

    protocol, shape = Stream1(), (500, 500)
    frames = [protocol.frame(1, n, image("u2", shape, n + 9)) for n in range(120)]
    sent = [protocol.start(1, 120, shape), *frames, *noise(2, 100), protocol.end(1)]
    beamline.send(*sent[:6])
    beamline.next("frame", frame=4)
    daemon.send_signal(blow)
    sending = in_background(beamline.send, *sent[6:])
    assert all(writer.recv_multipart() == message for message in sent)
    sending.join()
    assert blow == signal.SIGKILL or metric(relay, "braggd_tee_shed_total") > 0
    assert "libcuda" not in Path(f"/proc/{relay.pid}/maps").read_text()

    daemon.kill()
    daemon.wait()
    beamline.serve("--subscribe", source=beamline.tee)
    beamline.check_next_series()
    wait_for(lambda: get(relay, "/healthz") == (200, "ok\n"))


@either
def test_an_absent_writer_holds_the_source_up_and_loses_nothing(beamline, form):
    process, connect_writer = start(beamline, form, "--queue-mb", "8")
    before = memory_mb(process)
    sent = noise(150)
    sending = in_background(beamline.send, *sent)
    wait_for(lambda: get(process, "/healthz")[0] == 503)
    time.sleep(0.5)
    assert sending.is_alive()
    assert metric(process, "braggd_forward_queue_bytes") <= 8 << 20
    assert memory_mb(process) < before + 90  # which leaves room for a sanitizer

    writer = connect_writer()
    assert all(writer.recv_multipart() == message for message in sent)
    wait_for(lambda: get(process, "/healthz")[0] == 200)
    writer.close()
    wait_for(lambda: metric(process, "braggd_writer_disconnections_total") == 1)


@either
def test_sigterm_flushes_to_a_writer_that_comes_late(beamline, form):
    process, connect_writer = start(beamline, form, "--queue-mb", "1")
    sent = noise(12, 100000)  # the last are still with ZeroMQ when the signal comes
    beamline.send(*sent)
    wait_for(lambda: get(process, "/healthz")[0] == 503)
    process.terminate()
    time.sleep(1)
    writer = connect_writer()
    assert all(writer.recv_multipart() == message for message in sent)
    assert process.wait(60) == 0


def test_sigterm_does_not_wait_for_ever_and_says_what_is_lost(beamline):
    relay, _ = start(beamline, "relay")
    beamline.send(*noise(3, 100))
    wait_for(lambda: metric(relay, "braggd_messages_total") == 3)
    relay.terminate()
    relay.wait(60)
    assert "3 messages are lost" in relay.log.read_text()


def test_a_forwarding_daemon_sheds_its_own_work_and_not_the_writers(beamline):
    forward = f"ipc://{beamline.folder}/writer"
    daemon = beamline.serve("--forward", forward, "--queue-mb", "1", "--threads", "1")
    writer = beamline.socket(zmq.PULL)
    writer.connect(forward)
    for _ in range(2 * (beamline.greetings - 9000)):
        writer.recv_multipart()

    protocol, shape = Stream2(), (1000, 1000)
    frame = protocol.array(image("u2", shape), "bslz4")
    frames = [protocol.message("image", 1, image_id=n, data={"threshold_1": frame}) for n in range(400)]
    sent = [protocol.start(1, 400, shape), *frames, protocol.end(1)]
    in_background(beamline.send, *sent)
    assert all(writer.recv_multipart() == message for message in sent)
    summary = beamline.ended()
    assert set(summary["statuses"]) == {"o", "s"} and len(summary["statuses"]) == 400
    shed = [each for each in beamline.frames_of(summary) if each.get("shed")]
    assert len(shed) == summary["frames_shed"] == metric(daemon, 'braggd_shed_frames_total{stage="index"}') > 0
    assert all(each["spots"] == 1 and each["shed"][:2] == ["index", "integrate"] for each in shed)
