"""Units of length that input may be written in. Inside the product everything is in metres."""

from floortrack.common.errors import InputError

HIGHEST_CAMERA = 100.0  # metres; a camera above this is far likelier to be in other units

_METRES = {
    name: metres
    for names, metres in {
        "m metre metres meter meters": 1.0,
        "cm centimetre centimetres centimeter centimeters": 0.01,
        "mm millimetre millimetres millimeter millimeters": 0.001,
        "ft foot feet": 0.3048,
        "in inch inches": 0.0254,
    }.items()
    for name in names.split()
}


def metres_per(unit: str) -> float:
    try:
        return _METRES[unit.strip().lower()]
    except KeyError:
        raise InputError(f"units {unit!r} are unknown: use m, cm, mm, ft or in") from None
