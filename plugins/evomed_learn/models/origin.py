"""What a model was fitted to, and how it has been updated since."""

from msgspec import Struct

CHANGES = {
    "intercept": "a new intercept or baseline",
    "slope": "a new calibration slope",
    "coefficients": "new, shrunken coefficients",
}


class Update(Struct, frozen=True):
    """
    Attributes
    ----------
    what : one of `CHANGES`
    source : the checksum of the model that was updated
    calibration : by measure, its value on held-out rows before and after
    """

    what: str
    source: str
    rows: int
    calibration: dict[str, tuple[float, float]]


class Origin(Struct, frozen=True, omit_defaults=True):
    """`target` is the name of what the model predicts, if that had one."""

    target: str = ""
    updates: tuple[Update, ...] = ()

    @property
    def lines(self) -> list[str]:
        return [
            f"Updated on {each.rows:,} rows with {CHANGES[each.what]}, from the model with the "
            f"checksum {each.source}."
            for each in self.updates
        ]
