"""What the entries of a scene file have in common."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator


def _topic_level(uid: str) -> str:
    if not 0 < len(uid) <= 200 or not uid.isprintable() or set(uid) & set("/+#"):
        raise ValueError(
            "it becomes a level of an MQTT topic, so use 1 to 200 printable characters "
            "without /, + or #"
        )
    return uid


Uid = Annotated[str, AfterValidator(_topic_level)]
Coordinate = Annotated[float, Field(ge=-1e10, le=1e10)]
Pixels = Annotated[int, Field(gt=0, le=100_000)]


class Entry(BaseModel):
    """Unknown keys are legal, and null, which SceneScape's Manager sends, means left out."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return present(data) if isinstance(data, dict) else data


def present(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value is not None}


def label(kind: str, entry: Any, index: int) -> str:
    """How an error names an entry that may be malformed."""
    names = [entry.get(key) for key in ("uid", "uuid", "name")] if isinstance(entry, dict) else []
    name = next((name for name in names if isinstance(name, str | int)), None)
    return f"{kind} number {index + 1}" if name is None else f"{kind} {str(name)[:80]!r}"
