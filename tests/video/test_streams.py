import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest

from floortrack.common.errors import InputError
from floortrack.tracker.video.sources import parse_sources
from floortrack.tracker.video.streams import Streams
from tests.video.films import SquareFinder, detect, film, picture


class Webcam(BaseHTTPRequestHandler):
    """Motion JPEG of whatever `server.number` is, or nothing while that is None."""

    def do_GET(self):
        if self.server.number is None:
            return self.send_error(401)
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        with suppress(OSError):
            while (number := self.server.number) is not None:
                jpeg = cv2.imencode(".jpg", picture(number))[1].tobytes()
                head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(0.02)
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def webcam():
    with ThreadingHTTPServer(("127.0.0.1", 0), Webcam) as server:
        server.number = 1
        server.url = f"http://admin:hunter2@127.0.0.1:{server.server_port}/v.mjpg?pw=hunter2"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.number = None
        server.shutdown()


def number_in(shot):
    return SquareFinder("", 0)([shot.image])[0].boxes[0, 0] / 4


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_stream_that_drops_is_reported_and_picked_up_again(webcam, caplog, capfd):
    with Streams({"door": webcam.url}) as streams:
        batches = streams.batches(fps=None, seconds=120)
        assert number_in(next(batches)[0]) == 1
        webcam.number = None
        wait_until(lambda: "camera 'door': the stream dropped" in caplog.text)
        webcam.number = 7
        assert any(number_in(shot) == 7 for [shot] in batches)
    assert "the stream is back" in caplog.text
    assert "hunter2" not in caplog.text + "".join(capfd.readouterr())


def test_a_slow_reader_gets_the_newest_picture(webcam):
    with Streams({"door": webcam.url}) as streams:
        batches = streams.batches(fps=None, seconds=120)
        next(batches)
        for webcam.number in range(2, 10):
            wait_until(
                lambda: any(number_in(p) == webcam.number for p in [*streams._newest.values()])
            )
        [shot] = next(batches)
    assert number_in(shot) == 9


def test_a_stream_that_never_opens_is_an_error_without_its_password(webcam, batches, caplog, capfd):
    webcam.number = None
    with Streams({"door": webcam.url}):
        wait_until(lambda: "camera 'door': cannot open the stream" in caplog.text)
    with pytest.raises(InputError, match="no picture arrived"):
        detect(f"door={webcam.url}", "--seconds", 0.3)
    assert "hunter2" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    "argument",
    [
        "rtsp://admin:hunter2@127.0.0.1/live",
        "rtsp://admin:hunter2@127.0.0.1/live?channel=1",
        "admin:hunter2@127.0.0.1?channel=1",
        "door=rtsp:/admin:hunter2@127.0.0.1/live",
        "door=127.0.0.1/user=admin&password=hunter2",
    ],
)
def test_a_mistyped_address_is_not_repeated(argument):
    with pytest.raises(InputError) as error:
        parse_sources([argument])
    assert "hunter2" not in str(error.value)


def test_devices_are_live_and_do_not_mix_with_files(webcam, tmp_path):
    assert parse_sources(["a=0", "b=/dev/video2"]) == {"a": 0, "b": 2}
    with pytest.raises(InputError, match="run them separately"):
        detect(f"a={webcam.url}", f"b={film(tmp_path / 'b.avi', 1)}")
