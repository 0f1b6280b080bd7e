"""Polygons as scene files write them, on the floor or in an image."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from floortrack.calibration.camera import Polygon, Size
from floortrack.calibration.scene.entries import Coordinate
from floortrack.common.documents import about
from floortrack.common.errors import InputError


def _polygons(value: Any) -> Any:
    match value:
        case [[int() | float(), *_], *_] | [int() | float(), *_]:
            raise ValueError("give a list of polygons, even for one: [[[x, y], [x, y], [x, y]]]")
    return value


Outline = Annotated[list[tuple[Coordinate, Coordinate]], Field(max_length=10_000)]
Masks = Annotated[list[Outline], Field(max_length=1000), BeforeValidator(_polygons)]


def parse_polygon(outline: Outline, scale: float) -> Polygon:
    """`scale` is what one of the file's units is worth."""
    import shapely

    points = tuple((x * scale, y * scale) for x, y in outline)
    if len(set(points)) < 3:
        raise InputError(f"its points are {outline[:4]}: give three or more different corners")
    if not (polygon := shapely.Polygon(points)).is_valid:
        raise InputError(
            f"its outline crosses itself or encloses nothing ({shapely.is_valid_reason(polygon)}): "
            "list the corners in order around it"
        )
    return points


def parse_masks(masks: Masks, scale: float = 1.0, image: Size | None = None) -> tuple[Polygon, ...]:
    """Masks on the floor, or in pixels of an `image` of this size."""
    polygons = []
    for index, outline in enumerate(masks):
        with about(f"ignore[{index}]"):
            polygons.append(parse_polygon(outline, scale))
            if image:
                _check_pixels(polygons[-1], image)
    return tuple(polygons)


def _check_pixels(mask: Polygon, image: Size) -> None:
    import shapely

    if (shapely.Polygon(mask) & shapely.box(0, 0, *image)).area <= 1:
        raise InputError(
            f"its points are {list(mask[:4])}, which cover nothing of a {image[0]}x{image[1]} "
            "image: give pixels of the camera's stream, not fractions of it or metres"
        )


def outline_document(points: Polygon) -> list[list[float]]:
    return [[float(x), float(y)] for x, y in points]
