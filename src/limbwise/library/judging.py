"""Applying the rules to a library's tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from limbwise.errors import LimbwiseError
from limbwise.library.rules import Effect, Limit, Rule, Table

Tables = Mapping[Table, pd.DataFrame]
Checker = Callable[[pd.DataFrame, Limit], Sequence[int]]
"""Gives the positions of the rows that break a limit."""


@dataclass(frozen=True)
class Finding:
    rule: str
    effect: Effect
    take: str | None
    file: str
    """The motion or caption file, relative to the library."""
    line: int | None
    reason: str
    at: float | None = None
    """Seconds into the take."""

    @property
    def place(self) -> str:
        """The take where it is a clip of the file, and otherwise the file."""
        return self.take if self.take and self.take.startswith(self.file) else self.file

    def __str__(self) -> str:
        return str(LimbwiseError(self.reason, self.place, self.line))


def by_pandas(table: pd.DataFrame, limit: Limit) -> list[int]:
    column = table[limit.column]
    low, high = -np.inf if limit.low is None else limit.low, np.inf if limit.high is None else limit.high
    rows: list[int] = np.flatnonzero(column != "" if limit.is_text else ~column.between(low, high)).tolist()
    return rows


def by_great_expectations(table: pd.DataFrame, limit: Limit) -> list[int]:
    # These take seconds to import, which `normalise` is spared.
    from great_expectations.expectations.core.expect_column_value_lengths_to_equal import (
        ExpectColumnValueLengthsToEqual,
    )
    from great_expectations.expectations.core.expect_column_values_to_be_between import ExpectColumnValuesToBeBetween

    from limbwise.library.expectations import check

    expectation = (
        ExpectColumnValueLengthsToEqual(column=limit.column, value=0)
        if limit.is_text
        else ExpectColumnValuesToBeBetween(column=limit.column, min_value=limit.low, max_value=limit.high)
    )
    return [row for failure in check(table[[limit.column]], [expectation]) for row in failure.rows]


def judge(tables: Tables, rules: Iterable[Rule], checker: Checker = by_pandas) -> tuple[list[Finding], Tables]:
    """What the rules find, and the rows that remain. A row that one rule removes is not shown to the later ones."""
    remaining = dict(tables)
    findings: list[Finding] = []
    for rule in rules:
        for limit in rule.limits:
            table = remaining[limit.table]
            broken = table.iloc[list(checker(table, limit))]
            findings += [_finding(rule, limit, row) for row in broken.to_dict("records")]
            if rule.effect != "kept":
                remaining[limit.table] = table.drop(broken.index)
    return findings, remaining


def _finding(rule: Rule, limit: Limit, row: dict[Any, Any]) -> Finding:
    reason = limit.reason.format_map(row) if limit.reason else row[limit.column]
    at = round(row[limit.at], 2) if limit.at else None
    reason += "" if at is None else f", at {at:.2f} s"
    return Finding(rule.name, rule.effect, row["take"] or None, row["file"], row["line"] or None, reason, at)
