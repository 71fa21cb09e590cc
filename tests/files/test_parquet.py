from datetime import date, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from greygrove.files import ReadOptions, formats
from greygrove.files.tables import read_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def features(path, **options):
    return read_table(path, "score", ReadOptions(**options)).X


def write(path, values, **options):
    pq.write_table(pa.table({"v": values, "x": [1, 2], "score": [0.5, 1.5]}), path, **options)
    return path


def test_sparks_far_dates(path):
    ends = [datetime(1, 1, 1), datetime(9999, 12, 31)]
    write(path, ends, use_deprecated_int96_timestamps=True, store_schema=False)
    assert features(path)["v"].dt.year.tolist() == [1, 9999]


def test_days_and_durations(path):
    assert features(write(path, [date(2024, 3, 1), None]))["v"][1] == pd.Timestamp("2024-03-01")
    assert features(write(path, [timedelta(minutes=1), None]))["v"][1] == 60


@pytest.mark.filterwarnings("ignore:.*stored as text")
@pytest.mark.parametrize("categorical", [[], ["v"]])
@pytest.mark.parametrize(
    "values",
    [["01067", "80331"], ["1", "2"], ["2024-03-01", "2024-03-02"], ["true", "false"], ["NA", "?"]],
)
def test_text_stays_text(path, values, categorical):
    assert features(write(path, values), categorical=categorical)["v"].tolist() == values


def test_many_decimals_as_text_are_numbers_unless_named_as_levels(path):
    fees = [i + 0.25 for i in range(21)]
    pd.DataFrame({"v": map(str, fees), "score": fees}).to_parquet(path)
    assert features(path)["v"].tolist() == fees
    assert features(path, categorical=["v"])["v"].dtype == "category"


def test_text_is_converted_on_request(path):
    with pytest.warns(UserWarning, match="'v' is stored as text.*--decimal"):
        features(write(path, ["1,5", "2,5"]))
    assert features(path, decimal=",")["v"].tolist() == [1.5, 2.5]


@pytest.mark.parametrize("categorical", [[], ["v"]])
@pytest.mark.parametrize("values", [[["a"], []], [{"a": 1}, None]])
@pytest.mark.parametrize("arrow_dtype", [False, True])
def test_lists_and_records_are_left_out(path, values, categorical, arrow_dtype):
    column = pd.Series(
        values, dtype=pd.ArrowDtype(pa.array(values).type) if arrow_dtype else object
    )
    pd.DataFrame({"v": column, "x": [1, 2], "score": 0.5}).to_parquet(path)
    with pytest.warns(UserWarning, match="'v' holds lists or records"):
        assert list(features(path, categorical=categorical)) == ["x"]
    with pytest.raises(ValueError, match="'v' holds lists or records"):
        read_table(path, "v", ReadOptions())


def test_only_a_named_index_is_a_column(path):
    table = pd.DataFrame({"x": [1, 2, 3], "score": 0.5})
    table.set_axis([7, 3, 4]).to_parquet(path)
    assert list(features(path)) == ["x"]
    table.set_axis(pd.RangeIndex(2020, 2023, name="year")).to_parquet(path)
    assert features(path)["year"].tolist() == [2020, 2021, 2022]


def test_a_folder_of_parts(path, monkeypatch):
    for year, values in {2023: [None, None], 2024: [1.5, 2.5]}.items():
        (path / f"year={year}").mkdir(parents=True)
        write(path / f"year={year}" / "part-0.parquet", values)
    (path / "_SUCCESS").touch()
    X = features(path)
    assert (X["year"].tolist(), X["v"].sum()) == ([2023, 2023, 2024, 2024], 4)
    monkeypatch.setattr(formats, "MAX_CELLS", 15)
    with pytest.raises(ValueError, match="over 15 cells"):
        features(path)


def test_a_folder_of_unlike_tables(tmp_path):
    write(tmp_path / "a.parquet", [1, 2])
    pd.DataFrame({"other": [1]}).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(ValueError, match="different columns"):
        features(tmp_path)
