"""The network of a study in its file: `network/network.json`, and a Parquet member for each array type.

The keys are the field names of the dataclasses; tests/storage/test_network_file.py pins them.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import prod
from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np

from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.states.profiles import Profiles
from sevgui.grid.states.snapshots import Snapshots
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.storage.archive import StudyArchive, require_valid
from sevgui.storage.network_validation import validate_network

_JSON_MEMBER = "network/network.json"
type _Count = Annotated[int, msgspec.Meta(ge=0)]


class ArrayRecord(msgspec.Struct, forbid_unknown_fields=True):
    """The position of an array in the member of its type. A complex array is pairs of float64."""

    type: Literal["bool", "int64", "uint32", "float32", "float64", "complex128"]
    start: _Count
    shape: tuple[_Count, ...]


class NetworkRecord(msgspec.Struct, forbid_unknown_fields=True):
    """The member network.json. The request's `state_source` is stored apart, under the key of its type."""

    network: dict[str, Any]
    profiles: dict[str, Any] | None
    snapshots: dict[str, Any] | None


@dataclass(frozen=True, kw_only=True)
class _RequestWithoutSource(SimulationRequest):
    """A request as it is stored: msgspec can't decode a union of two dataclasses."""

    state_source: None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class _NetworkWithoutSource(StudyNetwork):
    request: _RequestWithoutSource


def write_network(archive: StudyArchive, network: StudyNetwork) -> None:
    arrays_by_type: dict[str, list[np.ndarray]] = defaultdict(list)
    sizes_by_type: dict[str, int] = defaultdict(int)

    def encode_array(array: np.ndarray | np.generic) -> object:
        if isinstance(array, np.generic):
            return array.item()
        type_name = "int64" if array.dtype.kind == "i" else array.dtype.name
        stored_type = _get_stored_type(type_name)
        values = np.ascontiguousarray(array, type_name).reshape(-1).view(stored_type)
        arrays_by_type[stored_type].append(values)
        start = sizes_by_type[stored_type]
        sizes_by_type[stored_type] += len(values)
        return {"type": type_name, "start": start, "shape": array.shape}

    source = network.request.state_source
    parts = (
        replace(network, request=replace(network.request, state_source=None)),
        source if isinstance(source, Profiles) else None,
        source if isinstance(source, Snapshots) else None,
    )
    archive.write_json(_JSON_MEMBER, NetworkRecord(*msgspec.to_builtins(parts, enc_hook=encode_array)))
    for stored_type, arrays in arrays_by_type.items():
        records = np.concatenate(arrays).view([("value", stored_type)])
        archive.write_records(f"network/{stored_type}.parquet", records)


def read_network_members(archive: StudyArchive) -> StudyNetwork:
    """Return the stored network. Raise ValueError or LookupError if it is damaged."""
    values_by_type: dict[str, np.ndarray] = {}

    def decode_array(array_type: Any, payload: object) -> np.ndarray:
        record = msgspec.convert(payload, ArrayRecord)
        require_valid(np.dtype(record.type) == _get_scalar_type(array_type), "an array's type")
        stored_type = _get_stored_type(record.type)
        if stored_type not in values_by_type:
            dtype = np.dtype([("value", stored_type)])
            values_by_type[stored_type] = archive.read_records(f"network/{stored_type}.parquet", dtype)[
                "value"
            ]
        size = prod(record.shape) * (2 if record.type == "complex128" else 1)
        values = values_by_type[stored_type][record.start : record.start + size]
        return values.view(record.type).reshape(record.shape)

    record = archive.read_json(_JSON_MEMBER, NetworkRecord)
    stored = msgspec.convert(record.network, _NetworkWithoutSource, dec_hook=decode_array)
    profiles = msgspec.convert(record.profiles, Profiles | None, dec_hook=decode_array)
    snapshots = msgspec.convert(record.snapshots, Snapshots | None, dec_hook=decode_array)
    request = replace(SimulationRequest(**vars(stored.request)), state_source=profiles or snapshots)
    network = replace(StudyNetwork(**vars(stored)), request=request)
    validate_network(network)
    return network


def _get_stored_type(type_name: str) -> str:
    return "float64" if type_name == "complex128" else type_name


def _get_scalar_type(array_type: Any) -> Any:
    """Return the scalar type of an annotation such as `NDArray[np.float64]`."""
    return get_args(get_args(array_type)[-1])[0]
