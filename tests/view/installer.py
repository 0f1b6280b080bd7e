"""Someone at the set-up page, who has a pointer and eyes but no keyboard."""

import numpy as np

from tests.view.film import Film

SETTLED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
ON_PANE = """async ([pane, point]) => {
  const { view, toScreen } = (await import('/view/static/setup-stage.js'))[pane];
  const [{ x, y }, [u, v]] = [view.element.getBoundingClientRect(), toScreen(point)];
  return [x + u, y + v];
}"""
CAMERAS = """async () => (await import('/view/static/setup-draft.js')).draft.now.cameras
  .map(({ id, position }) => [id, position.slice(0, 2)])"""
FRAME = "async () => (await import('/view/static/setup-plan.js')).frame()"


class Installer:
    """Places are metres on the floor, or pixels in the pane called `picture`."""

    def __init__(self, page):
        self.page, self.film = page, Film(page)

    def press(self, name):
        button = self.page.get_by_role("button", name=name).first
        button.hover()
        box = button.bounding_box()
        self.film.pointer = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        button.click()
        self.page.evaluate(SETTLED)

    def choose(self, label, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_text(label).click()
        chooser.value.set_files(path)

    def click(self, *places, pane="floor"):
        for place in places:
            self.page.mouse.click(*self._point_at(place, pane))
            self.page.evaluate(SETTLED)
            self.film.frame(0.4)

    def drag(self, *way, answer="**/api/setup/layout"):
        """From the first place through the others, until the service has checked the result."""
        self.page.mouse.move(*self._point_at(way[0]))
        self.page.mouse.down()
        for place in way[1:]:
            self.page.mouse.move(*self._point_at(place), steps=2)
            self.film.frame(0.35)
        with self.page.expect_response(answer) as response:
            self.page.mouse.up()
        response.value.finished()
        self.page.evaluate(SETTLED)

    def cameras(self):
        """Where their icons are."""
        return {uid: np.array(place) for uid, place in self.page.evaluate(CAMERAS)}

    def frame(self):
        """The dashed ring on the paths, with its handles."""
        return self.page.evaluate(FRAME)

    def _point_at(self, place, pane="floor"):
        self.page.evaluate(SETTLED)
        self.film.pointer = self.page.evaluate(ON_PANE, [pane, [float(each) for each in place]])
        return self.film.pointer
