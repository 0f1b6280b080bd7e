"""A plain floor plan of a scenario, to lay the tracks over."""

from pathlib import Path

import shapely
from PIL import Image, ImageDraw

from floortrack.evaluation.simulator.scenario import Scenario
from floortrack.evaluation.simulator.vehicles import journey

LONGEST_PX = 2000
FLOOR, LANE, WALL, LOW, HIGH = "#f3f1ec", "#e4e1d9", "#5d6470", "#d3c8b4", "#b4b9c2"


def draw_plan(scenario: Scenario, path: Path) -> float:
    """Write an image whose bottom-left corner is the origin, and return its pixels per metre."""
    scale = LONGEST_PX / max(scenario.floor)
    width, height = (max(1, round(side * scale)) for side in scenario.floor)
    image = Image.new("RGB", (width, height), FLOOR)
    pen = ImageDraw.Draw(image)
    for route in scenario.routes:
        lane = shapely.LineString(journey(route)[:, :2]).buffer(1.7 if route.every_s else 0.8)
        for shift in route.shifts():
            for ring, colour in [
                (lane.exterior, LANE),
                *((hole, FLOOR) for hole in lane.interiors),
            ]:
                pen.polygon(((shapely.get_coordinates(ring) + shift) * scale).tolist(), colour)
    wall = max(1, round(0.12 * scale))
    for *corners, tall in scenario.blocks():
        box = [corner * scale for corner in corners]
        pen.rectangle(box, LOW if tall < 1.5 else HIGH, WALL, max(1, wall // 5))
    pen.rectangle((0, 0, width - 1, height - 1), outline=WALL, width=wall)
    for x, y, *_ in (door for crowd in scenario.crowds for door in crowd.doors):
        pen.rectangle(
            [(x - 0.9) * scale, (y - 0.9) * scale, (x + 0.9) * scale, (y + 0.9) * scale], FLOOR
        )
    image.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(path)
    return scale
