"""Tables of any library: read as pandas, but cut and joined in the type that the user gave."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from greygrove._types import Table, Vector

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
# Larger powers of ten are not exact as floats.
_POWERS_OF_TEN = 10.0 ** np.arange(23)


def as_frame(X: Table) -> pd.DataFrame:
    """``X`` as a DataFrame with at least one row and one column."""
    if (foreign := _foreign(X)) is not None:
        columns = [_read(column) for column in foreign.iter_columns()]
        X = pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(foreign.columns, axis=1)
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X needs at least one row and one column, but has shape {X.shape}.")
        return X
    return pd.DataFrame(check_array(_array(X), dtype=None, ensure_all_finite=False), copy=False)


def as_vector(y: Vector) -> Vector:
    """A polars or Arrow column as a pandas Series; anything else as it is."""
    if isinstance(getattr(y, "dtype", None), pd.ArrowDtype):
        return _from_arrow(pa.array(y)).set_axis(getattr(y, "index", range(len(y))))
    if isinstance(y, pa.Array | pa.ChunkedArray):
        return _from_arrow(y)
    if nw.dependencies.is_polars_series(y):
        return _read(nw.from_native(y, series_only=True))
    return y if _foreign(y) is None else as_frame(y)


def column_names(X: Table) -> list[str] | None:
    """The names of a table's columns as text; None for an array."""
    table = X if isinstance(X, pd.DataFrame) else _foreign(X)
    return None if table is None else [str(name) for name in table.columns]


def is_counted(names: list[str]) -> bool:
    """Whether the names are 0, 1, 2 and so on, as those that a library gives to an array."""
    return names == [str(place) for place in range(len(names))]


def count_rows(X: Table) -> int:
    """The number of rows, without converting the table."""
    foreign = _foreign(X)
    return len(foreign) if foreign is not None and all(foreign.shape) else len(as_frame(X))


def own_copy(X: Table) -> Table:
    """A table that a model may write into, as pipelines with ``copy=False`` do."""
    if (foreign := _foreign(X)) is not None:
        return foreign.clone().to_native()
    return X.copy() if hasattr(X, "copy") else X


def take_rows(X: Table, rows: np.ndarray) -> Table:
    """Some rows, by position or by mask."""
    if (foreign := _foreign(X)) is not None:
        return foreign[np.flatnonzero(rows) if rows.dtype == bool else rows].to_native()
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else _array(X)[rows]


def take_columns(X: Table, places: Sequence[int]) -> Table:
    """Some columns of a table with names, by position."""
    if (foreign := _foreign(X)) is not None:
        return foreign[:, list(places)].to_native()
    return X.iloc[:, list(places)]


def take_cells(X: Table, sources: np.ndarray) -> Table:
    """New rows, where row ``i`` has in column ``j`` the value of row ``sources[i, j]``."""
    if (foreign := _foreign(X)) is not None:
        pairs = zip(foreign.iter_columns(), np.ascontiguousarray(sources.T), strict=True)
        return nw.from_dict({old.name: old[rows] for old, rows in pairs}).to_native()
    if not isinstance(X, pd.DataFrame):
        return np.take_along_axis(_array(X), sources, axis=0)
    columns = [X.iloc[rows, j].reset_index(drop=True) for j, rows in enumerate(sources.T)]
    return pd.concat(columns, axis=1).set_axis(X.columns, axis=1)


def stack_rows(X: Table, more: Table) -> Table:
    """One table under another of the same type and columns."""
    if (foreign := _foreign(X)) is not None:
        return nw.concat([foreign, _foreign(more)]).to_native()
    if isinstance(X, pd.DataFrame):
        return pd.concat([X, more], ignore_index=True)
    return np.vstack([_array(X), _array(more)])


def with_column(X: Table, place: int, values: pd.Series) -> Table:
    """A table with names, in which one column is replaced."""
    if (foreign := _foreign(X)) is not None:
        cells = values.astype(object).where(values.notna(), None).tolist()
        column = nw.new_series(foreign.columns[place], cells, backend=foreign.implementation)
        return foreign.with_columns(column).to_native()
    changed = X.copy()
    changed.isetitem(place, values.set_axis(X.index))
    return changed


def shown_decimals(x: np.ndarray) -> np.ndarray:
    """Narrow floats as the decimals that they show: ``x.astype(str).astype(float)``, but fast."""
    with np.errstate(all="ignore"):
        wide = x.astype(float)
        # With so many decimals a number always reads back as x; with one fewer, at most one does.
        enough = -np.floor(np.log10(np.spacing(np.abs(x)), dtype=float))
        is_usual = np.abs(enough) < len(_POWERS_OF_TEN) - 1
        shown = np.where(is_usual, _rounded(wide, enough - 1), wide)
        longer = np.flatnonzero(is_usual & (shown.astype(x.dtype) != x))
        shown[longer] = _rounded(wide[longer], enough[longer])
        extreme = np.isfinite(x) & (x != 0) & ~(is_usual & (shown.astype(x.dtype) == x))
    shown[extreme] = x[extreme].astype(str).astype(float)
    return shown


def _rounded(x: np.ndarray, decimals: np.ndarray) -> np.ndarray:
    up, down = (_POWERS_OF_TEN.take(d.astype(int), mode="clip") for d in (decimals, -decimals))
    return np.rint(x * up / down) * down / up


def composed(text: Any) -> Any:
    """One spelling for text that Unicode can write in two ways, such as an o with two dots."""
    return unicodedata.normalize("NFC", text) if isinstance(text, str) else text


def find(
    wanted: Sequence[Any], among: Sequence[Any], plain: Callable[[Any], Any] = composed
) -> list[int | None]:
    """Where each name or level is: as it is spelt if that is there, else by its ``plain`` form."""
    exact = {item: place for place, item in enumerate(among)}
    if all(item in exact for item in wanted):
        return [exact[item] for item in wanted]
    alike = {plain(item): place for item, place in exact.items()}
    return [exact[item] if item in exact else alike.get(plain(item)) for item in wanted]


def places_of(wanted: Sequence[str], among: Sequence[str]) -> list[int]:
    """The places of the wanted names, without those that are absent."""
    return [place for place in find(wanted, among) if place is not None]


def _foreign(X: Any) -> Any:
    """The narwhals view of a table that is neither pandas nor an array; else None."""
    if isinstance(X, pd.DataFrame | pd.Series | np.ndarray | list | tuple):
        return None
    native = pa.table(X) if isinstance(X, pa.RecordBatch) else X
    if isinstance(native, pa.Table):
        fields = [field.with_type(_workable(field.type)) for field in native.schema]
        if fields != list(native.schema):
            native = native.cast(pa.schema(fields, native.schema.metadata))
    table = nw.from_native(native, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise ValueError(
            f"A {type(X).__name__} is lazy: it is a query, and holds no rows yet. Run it first, "
            "with X.collect() in polars, X.compute() in Dask or X.df() in DuckDB."
        )
    if not isinstance(table, nw.DataFrame):
        return None
    # Arrow and Parquet keep the index of a pandas table as columns.
    metadata = native.schema.pandas_metadata if isinstance(native, pa.Table) else None
    declared = metadata["index_columns"] if metadata else []
    index = [name for name in table.columns if name in declared or _UNNAMED_INDEX.fullmatch(name)]
    return table.drop(index) if 0 < len(index) < len(table.columns) else table


def _array(X: Any) -> Any:
    # NumPy would turn the numbers of a mixed row into text.
    if isinstance(X, list | tuple):
        return np.array(X, dtype=object)
    return np.asarray(X) if hasattr(X, "__array__") and not isinstance(X, np.ndarray) else X


def _read(column: nw.Series[Any]) -> pd.Series:
    if column.dtype in (nw.Object, nw.Int128, nw.UInt128):  # Arrow has no such types
        return pd.Series(column.to_list(), dtype=object)
    if isinstance(column.dtype, nw.Enum):
        levels = pd.CategoricalDtype(list(column.dtype.categories), ordered=True)
        return _read(column.cast(nw.String)).astype(levels)
    if column.dtype == nw.Categorical and column.implementation.is_polars():
        column = column.cast(nw.String)  # its levels are shared with unrelated columns
    return _from_arrow(column.to_arrow())


def _from_arrow(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object)
    if pa.types.is_dictionary(column.type) and isinstance(column.type.value_type, pa.ExtensionType):
        # Such as the intervals of pd.cut, which Arrow cannot turn back into categories.
        coded = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        codes, levels = coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_pandas()
        return pd.Series(pd.Categorical.from_codes(codes, levels, coded.type.ordered))
    column = column.cast(_workable(column.type))
    # Whole numbers with gaps would become floats, and large ones would lose digits.
    return column.to_pandas(date_as_object=False, integer_object_nulls=True).rename(None)


def _workable(kind: pa.DataType) -> pa.DataType:
    """Polars exports views of text and unsigned codes, which Arrow cannot always work on."""
    if pa.types.is_dictionary(kind):
        index = pa.int32() if pa.types.is_unsigned_integer(kind.index_type) else kind.index_type
        return pa.dictionary(index, _workable(kind.value_type), kind.ordered)
    return pa.large_string() if pa.types.is_string_view(kind) else kind
