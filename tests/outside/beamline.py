"""A detector, a daemon and a subscriber, for tests that send messages one by one."""

import json
import re
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import zmq
from conftest import BRAGGD, wait_for
from formats import Stream2


class Beamline:
    def __init__(self, folder):
        self.folder, self.output = folder, folder / "results"
        self.context = zmq.Context()
        self.processes = []
        self.detector = self.socket(zmq.PUSH, sndhwm=4)
        self.detector.bind("tcp://127.0.0.1:*")
        self.source = self.detector.last_endpoint.decode()
        self.heard, self.greetings = [], 9000

    def socket(self, kind, **options):
        socket = self.context.socket(kind)
        for name, value in ({"linger": 0, "sndtimeo": 120000, "rcvtimeo": 120000} | options).items():
            setattr(socket, name, value)
        return socket

    def launch(self, command, *options, **how):
        """Returns the process once it is ready, with its `url` and its `log`."""
        log = self.folder / f"log{len(self.processes)}"
        with log.open("w") as file:
            process = subprocess.Popen([BRAGGD, command, "--http", "127.0.0.1:0", *options], stderr=file, **how)
        self.processes.append(process)
        wait_for(lambda: "ready" in log.read_text() or process.poll() is not None)
        process.log, process.url = log, re.search(r"(http://\S+)/", log.read_text())[1]
        return process

    def serve(self, *options, source=None, **how):
        publish = f"ipc://{self.folder}/out{len(self.processes)}"
        self.daemon = self.launch("serve", "--source", source or self.source, "--publish", publish,
                                  "--output", self.output, *options, **how)
        self.subscriber = self.socket(zmq.SUB, subscribe=b"")
        self.subscriber.connect(publish)
        self.publish = publish
        # A subscription takes a moment to arrive, so empty series are sent until one is heard.
        while not self.subscriber.poll(100):
            self.greetings += 1
            self.send(Stream2().start(self.greetings, 0), Stream2().end(self.greetings))
        return self.daemon

    def send(self, *messages):
        for parts in messages:
            self.detector.send_multipart(parts)

    def next(self, kind, **fields):
        """The next such message, other than a greeting's."""
        while True:
            self.heard.append(message := json.loads(self.subscriber.recv_multipart()[1]))
            if message["type"] == kind and message.get("frames_expected") != 0 and fields.items() <= message.items():
                return message

    def frames_of(self, summary):
        """They must have been published once each."""
        own = [each for each in self.heard if each["type"] == "frame" and each["series"] == summary["series"]]
        frames = sorted(own, key=lambda each: each["frame"])
        assert [each["frame"] - summary["first_frame"] for each in frames] == list(range(len(frames)))
        return frames

    def ended(self, **fields):
        """The next summary, with its frames' statuses as letters. The files must agree with the messages."""
        summary = self.next("end", **fields)
        frames = self.frames_of(summary)
        if "files_failed" not in codes(summary):
            assert read_lines(Path(summary["folder"], "frames.jsonl")) == frames
            assert json.loads(Path(summary["folder"], "summary.json").read_text()) == summary
        return summary | {"statuses": "".join(each["status"][0] for each in frames)}

    def collect(self, series, frames=3, protocol=Stream2(), **settings):
        self.send(protocol.start(series, frames, **settings), *[protocol.frame(series, n) for n in range(frames)],
                  protocol.end(series))
        return self.ended(detector_series_id=series)

    def check_next_series(self, protocol=Stream2()):
        summary = self.collect(777, protocol=protocol)
        assert (summary["statuses"], summary["end_reason"], codes(summary)) == ("ooo", "finished", ["no_diffraction"])
        assert [each["spots"] for each in self.frames_of(summary)] == [1, 1, 1]

    def restart_detector(self):
        self.detector.close()
        time.sleep(0.3)
        self.detector = self.socket(zmq.PUSH, sndhwm=4)
        self.detector.bind(self.source)

    def close(self):
        self.context.destroy()
        running = [process for process in self.processes if process.returncode is None]
        for process in running:
            process.terminate()
        for process in running:
            assert process.wait(60) == 0, process.log.read_text()


def codes(summary):
    return [each["code"] for each in summary["warnings"]]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def get(process, path):
    try:
        reply = urllib.request.urlopen(process.url + path, timeout=60)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode()


def metric(process, name):
    return float(re.search(rf"^{re.escape(name)} (\S+)$", get(process, "/metrics")[1], re.M)[1])
