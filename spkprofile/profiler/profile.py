"""One row of estimates."""

from typing import Any, Literal


class Profile(dict[str, Any]):
    """One row of `spkprofile predict`, with None for an empty cell. Keys are attributes too.

    A model has the three columns of each of its own targets, which need not be height and age.
    """

    id: str
    speech_s: float | None
    sex: Literal["m", "f"] | None
    p_female: float | None
    height: float | None
    height_lo: float | None
    height_hi: float | None
    age: float | None
    age_lo: float | None
    age_hi: float | None
    note: str

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"no column {name!r}. The columns are: {', '.join(self)}")
        return self[name]
