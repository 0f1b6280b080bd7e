"""What the setting `data` may name. This much is known without loading the database's library."""


def is_nowhere(place: object) -> bool:
    return str(place).lower() == "none" and place is not None


def is_folder(place: object) -> bool:
    return "://" not in str(place) and not is_nowhere(place)
