import av
import numpy as np
import pytest

from floortrack.common.errors import InputError
from floortrack.tracker.video.sources import Picture
from floortrack.tracker.video.writer import video_writer
from tests.view.conftest import browser  # noqa: F401

GREEN = (60, 200, 40)  # blue first

PAGE = '<video muted src="a.mp4"></video>'
PLAY = """async () => {
    const video = document.querySelector("video");
    await new Promise((resolve, reject) => {
        video.onended = resolve;
        video.onerror = () => reject(video.error.message);
        video.play().catch(reject);
    });
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(video, 0, 0, 1, 1);
    const [red, green, blue] = canvas.getImageData(0, 0, 1, 1).data;
    return [video.videoWidth, video.videoHeight, video.duration, [blue, green, red]];
}"""


def write(path, times, fps, size=(64, 48)):
    with video_writer(path, fps) as add:
        for time in times:
            add(Picture("a", 1.7e9 + time, np.full((size[1], size[0], 3), GREEN, np.uint8)))
    return path


@pytest.mark.parametrize(("size", "even"), [((321, 241), (322, 242)), ((1280, 720), (1280, 720))])
def test_a_browser_plays_it_to_the_end_in_true_colours(tmp_path, browser, size, even):  # noqa: F811
    video = write(tmp_path / "a.mp4", [0, 0.1, 0.2, 0.3, 0.4], 10, size)
    page = browser.new_page()
    page.route(
        "http://localhost/", lambda route: route.fulfill(body=PAGE, content_type="text/html")
    )
    page.route("**/a.mp4", lambda route: route.fulfill(path=video))
    page.goto("http://localhost/")
    width, height, seconds, colour = page.evaluate(PLAY)
    assert (width, height) == even
    assert seconds == pytest.approx(0.5, abs=0.05)
    assert colour == pytest.approx(GREEN, abs=12)


@pytest.mark.parametrize(("name", "codec"), [("a.MP4", "h264"), ("a.avi", "mjpeg")])
@pytest.mark.parametrize("fps", [0.01, 7, 30000 / 1001])
def test_pictures_keep_their_times_across_a_gap(tmp_path, name, codec, fps):
    times = [k / fps for k in (0, 1, 2, 7, 8)]
    with av.open(write(tmp_path / name, [round(t, 3) for t in times], fps, (65, 49))) as file:
        assert file.streams.video[0].codec_context.name == codec
        assert [frame.time for frame in file.decode(video=0)] == pytest.approx(times, abs=0.002)


def test_what_cannot_be_written_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.mp4 or \.avi"):
        write(tmp_path / "a.mov", [0], 10)
    with pytest.raises(InputError, match=r"cannot write .*a\.mp4 as a video"):
        write(tmp_path / "a.mp4", [0], 10, (70_000, 2))
    assert not list(tmp_path.iterdir())
