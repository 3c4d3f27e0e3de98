"""The zip archive of JSON and Parquet members in which a study is saved."""

import json
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sevgui.data.file_writing import stringify_mixed_columns
from sevgui.errors import InputError
from sevgui.memory import require_memory
from sevgui.storage.schema import FORMAT_VERSION, MIGRATIONS, VersionRecord

MAX_UNPACKED_BYTES = 16 * 2**30
_MAX_JSON_BYTES = 512 * 2**20


class ArchiveTooLargeError(InputError):
    """The archive would unpack to more than the size limit."""


class UnsupportedVersionError(Exception):
    """The file's format version is newer than FORMAT_VERSION."""


def require_valid(is_valid: object, description: str) -> None:
    """Raise ValueError about `description` unless `is_valid`. The reader reports it as a damaged file."""
    if not is_valid:
        raise ValueError(f"{description} does not fit the rest")


class StudyArchive:
    """Reads and writes JSON, tables and structured arrays in a zip file, and limits the unpacked size."""

    def __init__(self, zip_file: ZipFile) -> None:
        self._zip_file = zip_file
        self._unpacked_bytes = 0
        self._format_version = FORMAT_VERSION

    def read_format_version(self, member_name: str) -> None:
        """Read the file's format version, from which `read_json` then migrates each member."""
        self._format_version = msgspec.convert(self._read_payload(member_name), VersionRecord).format_version
        if self._format_version > FORMAT_VERSION:
            raise UnsupportedVersionError

    def write_json(self, member_name: str, record: msgspec.Struct) -> None:
        # Unlike msgspec.json, json rejects NaN instead of writing null, and accepts an undecodable file name.
        payload = msgspec.to_builtins(record, enc_hook=np.generic.item)
        self._zip_file.writestr(member_name, json.dumps(payload, indent=1, allow_nan=False), ZIP_DEFLATED)

    def read_json[Record: msgspec.Struct](self, member_name: str, record_type: type[Record]) -> Record:
        """Return the member, migrated to FORMAT_VERSION and validated as a `record_type`."""
        payload = self._read_payload(member_name)
        for version in range(self._format_version, FORMAT_VERSION):
            MIGRATIONS[version](record_type, payload)
        return msgspec.convert(payload, record_type)

    def write_table(self, member_name: str, table: pd.DataFrame) -> None:
        self._write_parquet(member_name, pa.Table.from_pandas(stringify_mixed_columns(table)))

    def read_table(self, member_name: str) -> pd.DataFrame:
        table: pd.DataFrame = self._read_parquet(member_name).to_pandas()
        return table

    def write_records(self, member_name: str, records: np.ndarray) -> None:
        self._write_parquet(
            member_name, pa.table({field: records[field].copy() for field in records.dtype.names or ()})
        )

    def read_records(self, member_name: str, dtype: np.dtype) -> np.ndarray:
        """Return the member as a structured array of `dtype`. The stored field types must match."""
        table = self._read_parquet(member_name)
        records = np.zeros(table.num_rows, dtype)
        for field in dtype.names or ():
            np.copyto(records[field], table[field].to_numpy(), casting="equiv")
        return records

    def _read_payload(self, member_name: str) -> Any:
        if self._zip_file.getinfo(member_name).file_size > _MAX_JSON_BYTES:
            raise ArchiveTooLargeError
        return json.loads(self._zip_file.read(member_name))

    def _write_parquet(self, member_name: str, table: Any) -> None:
        dictionary_columns = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
        with self._zip_file.open(member_name, "w", force_zip64=True) as member:
            pq.write_table(
                table, member, compression="zstd", use_dictionary=dictionary_columns, write_statistics=False
            )

    def _read_parquet(self, member_name: str) -> Any:
        self._reserve_bytes(self._zip_file.getinfo(member_name).file_size)
        # Read the whole member, so that the zip checksum is verified before parsing.
        parquet_file = pq.ParquetFile(pa.BufferReader(self._zip_file.read(member_name)))
        metadata = parquet_file.metadata
        declared_bytes = sum(
            metadata.row_group(group_index).total_byte_size for group_index in range(metadata.num_row_groups)
        )
        self._reserve_bytes(max(declared_bytes, 8 * metadata.num_rows * metadata.num_columns))
        return parquet_file.read()

    def _reserve_bytes(self, byte_count: int) -> None:
        """Add `byte_count` to the unpacked total, and check the size limit and the free memory."""
        self._unpacked_bytes += byte_count
        if self._unpacked_bytes > MAX_UNPACKED_BYTES:
            raise ArchiveTooLargeError
        require_memory(2 * byte_count)
