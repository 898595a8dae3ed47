"""A run's state as a zip of one JSON text and its arrays. Nothing is pickled."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from evomed import Array, Batch, EvomedError
from evomed.roles import name_of

TEXT = "state.json"


def pack(value: Any, representation: Any) -> bytes:
    packer, out = _Packer(representation), io.BytesIO()
    text = json.dumps(packer.plain(value))
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(TEXT, text)
        for number, array in enumerate(packer.arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return out.getvalue()


def unpack(content: bytes, representation: Any) -> Any:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacker = _Unpacker(archive, representation)
        return json.loads(archive.read(TEXT), object_hook=unpacker.value)


class _Packer:
    """Every JSON object that it makes has one name, which says what it stands for."""

    def __init__(self, representation: Any) -> None:
        self.representation = representation
        self.arrays: list[Array] = []

    def plain(self, value: Any) -> Any:
        # Exact types: a subclass would come back as something else.
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind in (list, tuple):
            items = [self.plain(item) for item in value]
            return items if kind is list else {"tuple": items}
        if kind is dict:
            return {"dict": [[self.plain(k), self.plain(v)] for k, v in value.items()]}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is Batch:
            return {"batch": [[k, self._column(k, v)] for k, v in value.columns.items()]}
        if isinstance(value, np.number | np.bool_ | np.str_):
            return {"scalar": [value.dtype.str, value.item()]}
        if kind is np.ndarray and value.dtype == object:
            return {"objects": [value.shape, self.plain(list(value.flat))]}
        if kind is np.ndarray and not value.dtype.hasobject:
            self.arrays.append(value)
            return {"array": [len(self.arrays) - 1, value.dtype.isalignedstruct]}
        if hasattr(self.representation, "dump_state"):
            return {"state": self.plain(self.representation.dump_state(value))}
        raise EvomedError(
            f"a checkpoint cannot hold a value of type {kind.__name__}: state must be numbers, "
            "text, arrays, batches, or lists or dicts of those, and other genes need the methods "
            f"dump_gene and load_gene in {name_of(self.representation)}"
        )

    def _column(self, name: str, column: Array) -> Any:
        if name == "genes" and column.dtype == object and hasattr(self.representation, "dump_gene"):
            dumped = [self.representation.dump_gene(gene) for gene in column.flat]
            return {"genes": [column.shape, self.plain(dumped)]}
        return self.plain(column)


class _Unpacker:
    def __init__(self, archive: zipfile.ZipFile, representation: Any) -> None:
        self.archive, self.representation = archive, representation

    def value(self, tagged: dict[str, Any]) -> Any:
        match next(iter(tagged.items())):
            case "tuple", items:
                return tuple(items)
            case "dict", pairs:
                return dict(pairs)
            case "bytes", digits:
                return bytes.fromhex(digits)
            case "batch", columns:
                return Batch(**dict(columns))
            case "scalar", [dtype, number]:
                return np.dtype(dtype).type(number)
            case "objects", [shape, items]:
                return np.fromiter(items, object).reshape(shape)
            case "genes", [shape, items]:
                return np.fromiter(map(self.representation.load_gene, items), object).reshape(shape)
            case "state", saved:
                return self.representation.load_state(saved)
            case "array", [number, aligned]:
                with self.archive.open(f"{number}.npy") as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                return array.view(_aligned(array.dtype)) if aligned else array
        raise ValueError(f"unknown kind of value {list(tagged)}")


def _aligned(record: Any) -> np.dtype[Any]:
    """numpy's format forgets that a record is aligned, and numba takes it for another type."""
    formats, offsets = zip(*(record.fields[name][:2] for name in record.names), strict=True)
    layout: Any = {"names": record.names, "formats": formats, "offsets": offsets}
    return np.dtype(layout | {"itemsize": record.itemsize}, align=True)  # type: ignore[no-any-return]
