# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Tutorial: files and the command line
#
# Three commands work on a table in a file, so your model need not be in Python. To follow along,
# write the sample files with this code, and type the commands in the same folder.

# %% tags=["parameters"]
seed = 0

# %% tags=["remove-input"]
import os
import shlex
import tempfile
from pathlib import Path

from greygrove.cli.main import main
from greygrove.compendium import page

folder = tempfile.TemporaryDirectory()  # so that no file of yours is overwritten
before = Path.cwd()
os.chdir(folder.name)


def run(command: str) -> None:
    page.say(f"```bash\n{command}\n```", style="source")
    if main(shlex.split(command)[1:]):
        raise RuntimeError(command)


# %% tags=["show-input"]
from sklearn.ensemble import RandomForestRegressor

import greygrove as gg

houses = gg.datasets.load_boston()
inputs = houses.X.drop(columns="b")
forest = RandomForestRegressor(50, min_samples_leaf=3, random_state=seed)
scored = houses.X.assign(score=forest.fit(inputs, houses.y).predict(inputs))
scored.to_csv("houses.csv", sep=";", decimal=",", index=False)

census = gg.datasets.load_task("adult")
people = census.X[["age", "educational-num", "occupation", "capital-gain", "hours-per-week"]]
known = census.y.sample(frac=0.25, random_state=seed)
people[:2500].assign(income=known).to_csv("people.csv", index=False)
people[2500:2700].to_excel("next.xlsx", index=False)

# %% [markdown]
# ## Explain a column of scores
#
# `houses.csv` has [Boston's census tracts](../book/references.md#term-boston) with a forest's house values.
# The command fits [outlines](../book/rules.md#working-out-a-row), and measures their
# [upsilon](../book/references.md#term-upsilon) (fidelity, as R²) on a random quarter of the rows.

# %% tags=["remove-input"]
run("greygrove explain houses.csv --prediction score --drop b --sizes 4 8 16 --size 4")

# %% [markdown]
# A file does not say which columns the model saw, so `--drop` the others: here `b`, and always the true outcome.
# The summary singles out a column that alone gives over half of the scores' variance.
#
# ## Learn a scorecard from a few labels
#
# In `people.csv`, from the adult census data, most incomes are blank. A forest self-trains and teaches a
# scorecard. Education is a numeric code, so we declare it categorical.

# %% tags=["remove-input"]
run(
    "greygrove greybox people.csv --target income --size 5 --categorical educational-num --rules card.json"
)

# %% [markdown]
# Compare the grey box with the white box and the constant before you trust it.
#
# ## Use the card on new rows
#
# `score` applies a list that `--rules` or `to_json` saved. The file needs only the columns that the list
# reads. Drift and new levels get a warning, which a workbook repeats on a second sheet.

# %% tags=["remove-input"]
run("greygrove score card.json next.xlsx --out scored.xlsx --reasons 2")

# %% tags=["show-input"]
import pandas as pd

pd.read_excel("scored.xlsx").filter(regex="age|decision|points|reason").head(3)

# %% tags=["remove-input"]
os.chdir(before)
folder.cleanup()

# %% [markdown]
# ## The command line
#
# Bad input ends with a message and a non-zero status. Outputs are written whole or not at all, and never
# over the input. A replaced file keeps its mode. Each command is also [a Python function](../book/api.md#files),
# whose entry has the details. [Rerunning the book](../book/rerun.md) covers `build` and `record`.
#
# ### `greygrove explain FILE`
#
# It needs 40 rows.
#
# | Option | Meaning |
# |---|---|
# | `--prediction COLUMN` | Explain these scores |
# | `--target COLUMN` | Train a forest on up to 50,000 rows, and explain that. Text, or numbers with two values, are classes |
# | `--sizes 4 8 16` | The sizes to compare; by default 4 to 32, or 4 to 128 for groves |
# | `--method refined`, `--method boosting` | A refined grove, which `--max-conditions 2` or a size above 128 implies; a published grove |
# | `--threshold X` | Where the decisions of `--report` turn |
#
# ### `greygrove greybox FILE --target COLUMN`
#
# It needs 10 labels, and two of each of up to 20 classes.
#
# | Option | Meaning |
# |---|---|
# | `--method outline` | A `CommitteeClassifier` teaches an outline |
# | `--unlabeled=-1`, `--unlabeled=blank` | -1 marks unlabelled rows too; -1 is a class |
# | `--predictions FILE.csv` | Save the unlabelled rows with their class and probabilities |
#
# ### Options of both
#
# | Option | Meaning |
# |---|---|
# | `--size 8` | The size to print and save. Without it, `greybox --method outline` gives its untaught rival `size="auto"` |
# | `--target-class CLASS` | The class of interest; by default the second of two. In `greybox`, all others count as one |
# | `--increasing A B`, `--decreasing C` | An outline that is monotone in these columns |
# | `--rules FILE` | Save the list as `.csv` or `.json`, or from `explain` as `.sql` |
# | `--points [FILE]` | Print a points card, and save it as `.csv`, `.xlsx` or `.sql`. Two classes at most |
# | `--dialect postgres` | The [dialect](../book/shipping.md#sql) of a `.sql` file |
# | `--report FILE.html` | Save [a report](../book/shipping.md#report), with any warnings about the file |
# | `--notebook FILE.ipynb` | Save the analysis as a notebook, to rerun from the same folder. Needs the `book` extra |
# | `--max-conditions 2`, `--seed N` | As in Python |
# | `--drop A`, `--categorical A`, `--numeric A` | Leave columns out, or read them as levels or numbers |
#
# ### `greygrove score CARD.json FILE --out FILE`
#
# The output is `.xlsx`, `.csv`, `.tsv` or `.parquet`, with these columns after yours.
#
# | Column | Holds |
# |---|---|
# | `prediction`, or `probability of CLASS` | The list's output |
# | `decision` | The class, or `low` or `high`, at `--threshold X`. Only a probability has [a default](../book/shipping.md) |
# | `points` | The total on the points card; none for three or more classes |
# | `reason_1` to `reason_4` | The main [reasons](../book/shipping.md#reasons). `--reasons N` sets how many |
#
# ## Files
#
# The commands read CSV, TSV, xlsx and Parquet, up to 2 GB (unpacked), 5,000 columns and 200 million cells.
# The column that you name, in any letter case, locates the header row and the separator. Otherwise pass
# `--header-row N` and `--separator`. Titles, empty rows and spaces around cells are skipped.
#
# Numbers may have a decimal comma, thousands marks (also 12,34,567), and currency or per cent signs: 12% is 0.12.
# Dates may have English month names or East Asian signs, a time and a zone, or lack the day.
#
# These are left out with a warning:
#
# - an unnamed first column, a row of units, and notes below the table;
# - rows with the sums of five or more others, or the means of all;
# - serial numbers, and over 20 different integers under a name such as `Patient ID`. `--numeric` keeps them.
#
# | Case | What happens | Option |
# |---|---|---|
# | Not UTF-8, or a NUL byte | Refused | `--encoding cp1252` |
# | A stray quote, or too few or too many cells | Refused | |
# | `1,234` or `1.234`, and no column shows the decimal mark | Refused, unless commas separate the cells and every number has a point | `--decimal ,` |
# | `12%` beside `12`, or two currencies | Refused | |
# | `Mar-24`; `01/02/2024`, and no day above 12 | Refused | `--date-format %d/%m/%Y` |
# | Two-digit years | 1969 to this year, with a warning; others refused | `--last-year 2010` |
# | Words or units among numbers | Refused; levels if they are half of up to 20 different values | `--missing WORD`, `--categorical` |
# | Codes: `01067`, `0042-KQ`, `1.1` beside `1.10` | Levels, with a warning | `--numeric`, `--drop` |
# | `NA`, `None` or `-` among numbers; `?` or `#DIV/0!` anywhere | Missing | |
# | `NA` among words | A warning. Missing if numeric columns use it so; else a level, but refused in the target | `--missing NA`, `--categorical` |
# | `None` among words | A level | `--missing None` |
#
# ### Workbooks
#
# If several sheets have your column, pick one with `--sheet NAME`. A format that shows per cent, a currency
# or leading zeros counts as typed. A serial number is a date only under a date format, and durations are seconds.
# Merged cells give their value to each row of their first column, and
# formulas without a stored value are missing. Both get a warning, as do formulas that all give 0.
#
# ### Parquet
#
# A folder of parts is one table. Folder names such as `year=2024`, and a named pandas index, become columns.
# Decimals become numbers, and durations seconds. Lists and records are left out with a warning. Text stays
# text, unless it is over 20 different decimals, or `--decimal .` or `--date-format` converts it.
