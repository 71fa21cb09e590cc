# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Start from a file
#
# Your model need not be in Python. Save a table with its features and its scores, and greygrove
# explains the scores. [The command line](tutorial_files.py#the-command-line) lists all options. To follow along, first write
# three sample files with this Python, and then type the commands in the same folder.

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
forest = RandomForestRegressor(50, min_samples_leaf=3, random_state=seed).fit(houses.X, houses.y)
scored = houses.X.assign(score=forest.predict(houses.X))
scored.to_csv("houses.csv", sep=";", decimal=",", index=False)

census = gg.datasets.load_task("adult")
people = census.X[["age", "educational-num", "occupation", "capital-gain", "hours-per-week"]]
known = census.y.sample(frac=0.25, random_state=seed)
people[:2500].assign(income=known).to_csv("people.csv", index=False)
people[2500:2700].to_excel("next.xlsx", index=False)

# %% [markdown]
# ## Explain a column of scores
#
# `houses.csv` has [Boston's neighbourhoods](../book/references.md#term-boston) with a forest's house values, saved with semicolons and
# decimal commas. `rm` is rooms per home, and `lstat` the per cent of poorer residents. A quarter of the rows is held
# out, to measure [upsilon](../book/references.md#term-upsilon): the share of the scores' variation that the rules reproduce.

# %% tags=["remove-input"]
run("greygrove explain houses.csv --prediction score --drop b --sizes 4 8 16")

# %% [markdown]
# With no model of your own, `--target COLUMN` trains a forest on that column and explains the forest.
# Add `--report report.html` for a page that you can send on, or `--notebook` for
# [the analysis as a notebook](tutorial_files.py#explain-a-column-of-scores).
#
# ## Learn a scorecard from a few labels
#
# In `people.csv`, from the adult census data, most incomes are blank. The code for education is
# declared categorical, since it would otherwise be read as a number.

# %% tags=["remove-input"]
run(
    "greygrove greybox people.csv --target income --size 5 --categorical educational-num --rules card.json"
)

# %% [markdown]
# Compare the grey box with the white box and the constant before you trust it.
# `--predictions blanks.csv` would
# save what the scorecard makes of the blank rows, and `--points` print it in whole points.
#
# ## Use the card on new rows
#
# `card.json` holds the scorecard, and `next.xlsx` other people. Their rows come back with a
# probability, a decision, points and reasons.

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
# `greygrove COMMAND --help` lists every option. [Rerunning the book](../book/rerun.md) covers `build` and
# `record`. Bad input ends with a message and a non-zero status. Outputs are written whole or not at all,
# never over the input, and a file that is replaced keeps its mode. In a CSV output, text that a
# spreadsheet would run as a formula gets a leading apostrophe.
#
# ### `greygrove explain FILE`
#
# It fits [outlines](../book/rules.md#outlines) of several sizes. It needs 40 rows, and holds out a random quarter of them.
#
# | Option | Meaning |
# |---|---|
# | `--prediction COLUMN` | Explain this column of scores |
# | `--target COLUMN` | Train a forest on this column, on up to 50,000 rows, and explain the forest. Text, or numbers with two values, are classes |
# | `--target-class CLASS` | The class whose probability is explained; by default the second of two |
# | `--sizes 4 8 16`, `--size 8` | The sizes to compare, by default 4 to 32, and the one to print and save |
# | `--method refined` | A grove instead, by default of 4 to 128 rules. `--max-conditions 2` or a size above 128 implies it |
# | `--method boosting` | The published method |
# | `--rules FILE` | Save the list as `.csv`, `.json` or `.sql` |
# | `--threshold X` | Where the decisions of `--report` turn; for scores from 0 to 1, by default a half |
#
# A file does not say which columns the model saw, so all others are taken as its inputs. The summary
# lists them, and singles out one that alone gives over half of the scores' variation. If that is the true
# outcome, `--drop` it. Below the list stands [what it leaves out](../book/shipping.md#report).
#
# ### `greygrove greybox FILE --target COLUMN`
#
# Rows with a blank target are unlabelled. A forest self-trains and teaches a scorecard. It needs 10
# labels, two of each of up to 20 classes. It learns from a sample of about 5,000 labelled and 5,000
# unlabelled rows, and predicts all blank ones. Its scores come from five folds of the labelled rows, which
# are dealt twice below 500 labels and three times below 250.
#
# | Rows used | Forest | Rounds | The forest's share of the soft labels |
# |---|---|---|---|
# | Up to 2,000 | The paper's random forest, with synthetic rows | Up to 10 | Cross-validated |
# | More | 50 extremely randomised trees | 1 | Half |
#
# With `--method outline`, a `CommitteeClassifier` teaches an outline instead, with synthetic rows and no
# self-training. [A chapter](taught_outline.py) compares the two on few labels. Beyond 2,000 labels, the
# committee's two forests have 25 trees each instead of 100.
#
# | Option | Meaning |
# |---|---|
# | `--size 8` | The number of rules |
# | `--target-class CLASS` | The class that the weights and points speak for. Several other classes count as one, "not CLASS" |
# | `--unlabeled=-1`, `--unlabeled=blank` | -1 marks unlabelled rows too, or it is a class. By default the rule of `GreyBoxClassifier` decides, and refuses where it could be either |
# | `--predictions FILE.csv` | Save the blank rows with their class and probabilities |
# | `--rules FILE` | Save the scorecard as `.csv` or `.json` |
#
# ### Options of both
#
# | Option | Meaning |
# |---|---|
# | `--increasing A B`, `--decreasing C` | Monotone effects: the output, or the probability of the target class, never falls, or never rises, as these columns rise. The list is then an outline |
# | `--points [FILE]` | Print a card of whole points, and save it as `.csv`, `.xlsx` or `.sql`. It weighs two classes at most |
# | `--dialect postgres` | The [dialect](../book/shipping.md#saving-and-exporting) of a `.sql` file |
# | `--max-conditions 2`, `--seed N` | As in Python |
# | `--report FILE.html` | [One self-contained page](../book/shipping.md#report), with any warnings about the file |
# | `--notebook FILE.ipynb` | The analysis run again as a notebook with figures. Its parameters are your options and the path as you typed it, so rerun it from the same folder. Needs the `book` extra |
# | `--drop A B`, `--categorical A B`, `--numeric A B` | Leave columns out, or take their cells as levels or as numbers |
#
# ### `greygrove score CARD.json FILE --out FILE`
#
# It applies a list that `--rules` or `to_json` saved. The output, a `.xlsx`, `.csv`, `.tsv` or `.parquet`
# file, has your rows and columns, and then these. If your file has one of the names, all get a suffix such as `(2)`.
#
# | Column | Holds |
# |---|---|
# | `prediction`, or `probability of CLASS` | The list's output |
# | `decision` | The class, or `low` or `high`. A probability turns at a half, or at `--threshold X`. Any other number needs `--threshold` |
# | `points` | The total on the card that `--points` prints. There is none for three or more classes |
# | `reason_1` to `reason_4` | The main reasons, as from `reasons`. `--reasons N` sets how many |
#
# - The file needs only the columns that the list reads, in any order and letter case. Missing ones are named.
# - Each is read as the list needs it, whatever this file's cells look like: `045` is the age 45, `2.0` the
#   level 2, and `1067` the postcode `01067` if the list knows that one.
# - Drift in those columns, and levels that training never saw, get a warning. A workbook repeats the
#   summary and the warnings on a second sheet.
# - Cells stay as typed, with a workbook's number formats and a text file's separator. Formulas become their
#   values, and text is written as UTF-8. Rows of units or sums stay, without a score. Titles, empty rows and
#   other sheets are not copied.
#
# ### Files
#
# CSV, TSV, xlsx and Parquet are read, up to 2 GB (unpacked, for xlsx), 5,000 columns and 200 million
# cells, of any length. A table needs a header row. That row and the separator are found by the column
# that you name, in any letter case. Titles above the header, empty rows and spaces around cells are left
# out. Numbers may have a decimal comma, thousands marks, and currency or per cent signs. 12% is read as 0.12,
# and the output says so. Dates may have English names of months, a time and a time zone, or lack the day.
#
# These are left out with a warning:
#
# - a first column without a name, a row of units below the header, and notes below the table;
# - rows that hold the sums of five or more other rows, or the means of all, with any label or none;
# - whole numbers that identify rows: over 20 different ones under a name such as `Patient ID`, or a
#   serial number. `--numeric` keeps them.
#
# Where a file could mean two things, the message names the option that settles it.
#
# | Case | What happens | Option |
# |---|---|---|
# | Not UTF-8, or a NUL byte | Refused | `--encoding cp1252` |
# | A stray quote; a row with too few or too many cells | Refused, with the row | |
# | `1,234` or `1.234`, and no other column shows the decimal mark | Refused. Between commas, a column in which every number has a point holds decimals | `--decimal ,` |
# | `12%` beside `12`; two currencies in a column | Refused | |
# | `01/02/2024`, and no day above 12 | Refused | `--date-format %d/%m/%Y` |
# | Two-digit years | From 1969 to this year, with a warning. Any other is refused | `--last-year 2010` |
# | A word, unit or currency code among numbers | Refused. If half of the different values are such, and there are up to 20, they are levels | `--missing WORD`, `--categorical` |
# | Codes such as `01067`, `0042-KQ`, or `1.1` beside `1.10` | Levels, with a warning. A column with a different one in most rows gets no rule | `--numeric`, `--drop` |
# | `NA`, `None` or `-` among numbers; `?` or an error such as `#DIV/0!` anywhere | Missing. The output names an error, and a `?` among words | |
# | `NA` among words | A warning. It is missing if the numeric columns use it so, and else a level; in the target it is then refused | `--missing NA`, `--categorical` |
# | `None` among words | A level | `--missing None` |
# | An unusual layout | | `--separator`, `--header-row N` |
#
# #### Workbooks
#
# | Case | What happens |
# |---|---|
# | Several sheets with your column | Refused until `--sheet NAME` picks one |
# | Merged cells below the header | Each row gets the value, in the area's first column. A warning |
# | Formulas with no stored value | Missing. A warning |
# | Formulas that all give 0, as in a workbook that was never recalculated | A warning |
# | A format that shows per cent, a currency or leading zeros | As if it were typed so |
#
# #### Parquet
#
# | Case | What happens |
# |---|---|
# | A folder of parts | One table. Folder names such as `year=2024` become columns |
# | Text that looks like numbers or dates | It stays text, with a warning. `--decimal .` or `--date-format` converts it |
# | Lists and records | Left out, with a warning |
# | Decimals and durations | Numbers, and seconds |
# | A pandas index | A column, if it has a name |
