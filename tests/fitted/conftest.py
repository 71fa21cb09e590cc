"""Real databases: SQLite, DuckDB, and those that GREYGROVE_SQL_SERVERS lists. All are private."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import greygrove as gg

SERVERS = os.environ.get("GREYGROVE_SQL_SERVERS", "").split()
# Neither server runs as root.
ACCOUNT = {"user": "nobody"} if SERVERS and os.geteuid() == 0 else {}
TYPES = {
    "bool": "BOOLEAN",
    "int": "BIGINT",
    "float": "DOUBLE PRECISION",
    "float32": {"postgres": "REAL", None: "FLOAT"},
    "str": "VARCHAR(200)",
    "date": "DATE",
    "time": {"mysql": "DATETIME(6)", None: "TIMESTAMP"},
    "zoned": {"mysql": "TIMESTAMP(6) NULL", None: "TIMESTAMPTZ"},
}


FORMS = {
    "grove": lambda X, y: gg.GroveRegressor(8, max_conditions=2).fit(X, y),
    "boosted": lambda X, y: gg.GroveRegressor(12, method="boosting").fit(X, y),
    "scorecard": lambda X, y: gg.GroveClassifier(6).fit(X, np.where(y > 5, "bad", "good")),
    "three classes": lambda X, y: gg.GroveClassifier(6).fit(X, np.digitize(y, [4, 6])),
    "outline": lambda X, y: gg.OutlineRegressor(8).fit(X, y),
    "outline of classes": lambda X, y: gg.OutlineClassifier(6).fit(X, np.digitize(y, [4, 6])),
}
_fitted = {}


@pytest.fixture(params=FORMS)
def form(request, mixed):
    """Each kind of fitted form, fitted once."""
    if request.param not in _fitted:
        _fitted[request.param] = FORMS[request.param](*mixed)
    return _fitted[request.param]


@pytest.fixture
def one_resample(monkeypatch):
    """Most of a report's time goes into repeating one search, which few tests are about."""
    monkeypatch.setattr("greygrove.fitted.report.N_RESAMPLES", 1)


@pytest.fixture
def total():
    return lambda form, X: getattr(form, "decision_function", form.predict)(X)


class Database:
    """Evaluates an expression on a frame's rows, in a session that is not on UTC."""

    def __init__(self, dialect, connection):
        self.dialect, self.cursor = dialect, connection.cursor()

    def evaluate(self, expression, X, sql_type=None):
        self.load(X, sql_type)
        self.cursor.execute(f"SELECT {expression} FROM people ORDER BY place")
        return [value for (value,) in self.cursor.fetchall()]

    def load(self, X, sql_type):
        quote = "`" if self.dialect == "mysql" else '"'
        columns = [
            f"{quote}{name.replace(quote, quote * 2)}{quote} {sql_type or self._type(X[name])}"
            for name in X
        ]
        self._set_zone("+00:00")
        self.cursor.execute("DROP TABLE IF EXISTS people")
        self.cursor.execute(f"CREATE TABLE people (place INTEGER, {', '.join(columns)})")
        mark = "%s" if self.dialect in SERVERS else "?"
        row = f"({', '.join([mark] * (X.shape[1] + 1))})"
        cells = X.reset_index(drop=True).astype(object).itertuples(name=None)
        self.cursor.execute(
            f"INSERT INTO people VALUES {', '.join([row] * len(X))}",
            [self._value(cell) for values in cells for cell in values],
        )
        self._set_zone("-05:00")

    def _set_zone(self, offset):
        if self.dialect == "mysql":
            self.cursor.execute(f"SET time_zone = '{offset}'")
        elif self.dialect != "sqlite":
            self.cursor.execute("SET TimeZone = 'America/New_York'")

    def _type(self, column):
        first = column.dropna().astype(object).iloc[0]
        kind = "float32" if column.dtype == "float32" else type(first).__name__
        if isinstance(first, datetime):
            kind = "zoned" if first.tzinfo else "time"
        types = TYPES[kind]
        return types if isinstance(types, str) else types.get(self.dialect, types[None])

    def _value(self, cell):
        if pd.isna(cell):
            return None
        if self.dialect == "mysql" and getattr(cell, "tzinfo", None):
            cell = cell.tz_convert(None)
        return str(cell) if isinstance(cell, date) else cell


class FileEngine:
    """Evaluates an expression on a Parquet file."""

    def __init__(self, dialect, query):
        self.dialect, self.query = dialect, query

    def evaluate(self, expression, X):
        table = X.reset_index(drop=True).reset_index(names="place")
        with tempfile.TemporaryDirectory() as folder:
            table.to_parquet(path := f"{folder}/people.parquet", coerce_timestamps="us")
            return self.query(expression, path)


@pytest.fixture(scope="session", params=["sqlite", "duckdb", *SERVERS])
def database(request):
    if engine := {"spark": spark, "clickhouse": clickhouse}.get(request.param):
        with engine() as query:
            yield FileEngine(request.param, query)
        return
    start = {"sqlite": sqlite, "duckdb": duckdb, "postgres": postgres, "mysql": mariadb}
    with start[request.param]() as connection:
        yield Database(request.param, connection)


@contextmanager
def spark():
    from pyspark.sql import SparkSession

    def query(expression, path):
        found = session.sql(f"SELECT {expression} FROM parquet.`{path}` ORDER BY place")
        return [value for (value,) in found.collect()]

    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.sql.codegen.wholeStage": False,
        "spark.sql.session.timeZone": "America/New_York",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield query


@contextmanager
def clickhouse():
    import chdb

    def query(expression, path):
        text = f"SELECT {expression} AS answer FROM file('{path}') ORDER BY place"
        return connection.query(text, "ArrowTable")["answer"].to_pylist()

    with closing(chdb.connect(":memory:")) as connection:
        connection.query("SET session_timezone = 'America/New_York', max_threads = 1")
        yield query


def sqlite():
    return closing(sqlite3.connect(":memory:"))


def duckdb():
    settings = {"threads": 1, "autoinstall_known_extensions": False}
    return pytest.importorskip("duckdb").connect(config=settings)


@pytest.fixture
def postgres_in_win1252():
    if "postgres" not in SERVERS:
        pytest.skip("needs a server")
    with postgres("WIN1252") as connection:
        yield Database("postgres", connection)


@contextmanager
def postgres(encoding="UTF8"):
    from pg8000 import dbapi

    def connect():
        socket, settings = f"{folder}/.s.PGSQL.5432", {"client_encoding": "UTF8"}
        return dbapi.connect(
            "tester", database="postgres", unix_sock=socket, startup_params=settings
        )

    with private_folder() as folder:
        data = f"--pgdata={folder}/data"
        prepare = ["initdb", data, "-Utester", "-Atrust", "-E", encoding, "--no-locale", "-N"]
        serve = ["postgres", "-D", f"{folder}/data", "-k", folder, "-p5432", "-F", "-h", ""]
        with server(prepare, serve, folder, connect, dbapi.Error) as connection:
            connection.autocommit = True
            yield connection


@contextmanager
def mariadb():
    import pymysql

    def connect():
        return pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True)

    with private_folder() as folder:
        data = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        prepare = ["mariadb-install-db", *data, "--auth-root-authentication-method=normal"]
        serve = ["mariadbd", *data, f"--socket={folder}/socket", "--skip-networking"]
        with server(prepare, serve, folder, connect, pymysql.Error) as connection:
            connection.query("CREATE DATABASE groves COLLATE utf8mb4_general_ci")
            connection.select_db("groves")
            yield connection


@contextmanager
def private_folder():
    with tempfile.TemporaryDirectory() as folder:
        if ACCOUNT:
            shutil.chown(folder, **ACCOUNT)
        yield folder


@contextmanager
def server(prepare, serve, folder, connect, refusal):
    log = Path(folder, "log")
    with log.open("w") as output:
        how = {"cwd": folder, "stdout": output, "stderr": output, **ACCOUNT}
        assert subprocess.run(located(prepare), **how).returncode == 0, log.read_text()
        process = subprocess.Popen(located(serve), **how)
    try:
        for _ in range(600):
            try:
                connection = connect()
                break
            except refusal:
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
        else:
            pytest.fail(f"The server did not answer:\n{log.read_text()}")
        with closing(connection):
            yield connection
    finally:
        process.terminate()
        process.wait()


def located(command):
    """Debian keeps the servers off a user's path."""
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    if (program := shutil.which(command[0], path=os.pathsep.join(folders))) is None:
        pytest.fail(f"{command[0]} is missing. Install PostgreSQL and MariaDB.")
    return [program, *command[1:]]
