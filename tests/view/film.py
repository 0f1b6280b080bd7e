"""Pictures of a page while a test drives it, for the manual and for looking at.

    FILM=docs/images/setup.gif pytest tests/view/test_setup_page.py -k empty_folder

SHOTS=FOLDER also writes each named screen at laptop and phone size, light and dark.
"""

import os
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw

WIDTH, COLOURS = 900, 96
PHONE = {"width": 390, "height": 780}
ARROW = [(0, 0), (0, 21), (5, 16), (9, 24), (12, 23), (9, 15), (15, 15)]


class Film:
    def __init__(self, page):
        self._page, self._frames = page, []
        self._gif, self._shots = os.environ.get("FILM"), os.environ.get("SHOTS")
        self.pointer = None

    def frame(self, seconds=0.5):
        if self._gif:
            image = Image.open(BytesIO(self._page.screenshot())).convert("RGB")
            if self.pointer is not None:
                x, y = self.pointer
                ImageDraw.Draw(image).polygon([(x + u, y + v) for u, v in ARROW], "black", "white")
            size = WIDTH, image.height * WIDTH // image.width
            self._frames.append((image.resize(size, Image.Resampling.BOX), seconds))

    def screen(self, name, seconds=1.6):
        self.frame(seconds)
        if not self._shots:
            return
        page, laptop = self._page, self._page.viewport_size
        for size, viewport in (("phone", PHONE), ("laptop", laptop)):
            page.set_viewport_size(viewport)
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                page.wait_for_timeout(200)
                path = Path(self._shots, f"{name}-{size}-{scheme}.png")
                page.screenshot(path=path, full_page=True)

    def save(self):
        """One palette for all, so that each frame stores only what has changed."""
        if not self._gif:
            return
        images, seconds = zip(*self._frames, strict=True)
        sheet = Image.new("RGB", (WIDTH, images[0].height * len(images)))
        for number, image in enumerate(images):
            sheet.paste(image, (0, number * image.height))
        palette = sheet.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (i.quantize(palette=palette, dither=Image.Dither.NONE) for i in images)
        durations = [round(1000 * each) for each in seconds]
        first.save(self._gif, save_all=True, append_images=rest, duration=durations, loop=0)
