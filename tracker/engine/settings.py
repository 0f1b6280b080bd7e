"""The few things about tracking that depend on what it is used for."""

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """All in seconds. The defaults serve every frame rate and scene that was tested."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    confirm_s: float = Field(default=0.0, ge=0, le=60)
    """The least age at which a track is shown. More hides flickers and reports people later."""

    coast_s: float = Field(default=1.0, ge=0, le=600)
    """The longest that an unseen track is shown. More bridges occlusions and leaves ghosts."""

    memory_s: float = Field(default=60.0, ge=0, le=3600)
    """How long a lost track can get its ID back, by place or by appearance."""

    smoothing_s: float = Field(default=0.2, ge=0, le=10)
    """Time constant of the published motion. More is steadier and cuts corners; 0 is raw."""
