"""A model of images: the texture step and an estimator."""

from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from evomed import EvomedError
from evomed_learn.io.images.texture import TextureFeatures


class ImagePipeline(Pipeline):  # type: ignore[misc]
    """What `load` gives for a model of images. `model[-1]` is the estimator."""

    @classmethod
    def of(cls, texture: TextureFeatures, estimator: Any) -> "ImagePipeline":
        names, schema = list(texture.get_feature_names_out()), estimator.schema_
        if len(names) != len(schema.names) or (schema.named and names != list(schema.names)):
            raise EvomedError("the estimator was not fitted on these texture features")
        texture.set_output(transform="pandas" if schema.named else "default")
        return cls([("texture", texture), ("model", estimator)])

    def check(self, X: Any) -> pd.Series:
        """Each image's note: why it gets no score, or what is assumed. Empty if all is well."""
        texture, estimator = self[0], self[-1]
        own = texture.notes(measured := texture.measure(X))
        notes = estimator.check(texture_table(texture, measured, named=estimator.schema_.named))
        return notes.where(own == "", own)

    def describe(self) -> str:
        """The whole model in words, as `evomed show` prints it."""
        texture, estimator = self[0], self[-1]
        scaled = f"scaled to {texture.size} pixels" if texture.size else "at its own size"
        lines = [
            estimator.describe(),
            f"The inputs are texture features of an image {scaled}: {texture.wavelet} wavelet, "
            f"level {texture.level}, {texture.grey_levels} grey levels, distance "
            f"{texture.distance}.",
        ]
        if not estimator.schema_.named:
            pairs = zip(estimator.schema_.names, texture.get_feature_names_out(), strict=True)
            lines.append(", ".join(f"{short} is {name}" for short, name in pairs) + ".")
        return "\n".join(lines)


def texture_table(texture: TextureFeatures, measured: pd.DataFrame, *, named: bool) -> pd.DataFrame:
    """The table that a model takes, from what `measure` gave."""
    return pd.DataFrame(
        texture.select(measured), columns=texture.get_feature_names_out() if named else None
    )
