"""The one way in which Limbwise runs Great Expectations: in memory, silently, with no analytics or Data Docs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from great_expectations import ExpectationSuite, get_context
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.core.expect_column_values_to_be_between import ExpectColumnValuesToBeBetween
from great_expectations.expectations.core.expect_column_values_to_not_be_null import ExpectColumnValuesToNotBeNull
from great_expectations.expectations.expectation import Expectation


@dataclass(frozen=True)
class Failure:
    expectation: Expectation
    rows: list[int]
    """Positions in the frame; empty where the expectation is of the whole table or column."""

    def __str__(self) -> str:
        stated = self.expectation.configuration
        settings = ", ".join(f"{key}={value}" for key, value in stated.kwargs.items())
        return f"{stated.type}({settings}) fails" + (f" in {len(self.rows)} rows" if self.rows else "")


def check(frame: pd.DataFrame, expectations: Sequence[Expectation]) -> list[Failure]:
    """The expectations that `frame` does not meet. Unlike in Great Expectations, NaN is outside every range."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    asset = get_context(config, mode="ephemeral").data_sources.add_pandas("limbwise").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": frame.reset_index(drop=True)})

    failures = []
    for expectation in expectations:
        parts = [expectation.copy()]
        if isinstance(expectation, ExpectColumnValuesToBeBetween):
            parts.append(ExpectColumnValuesToNotBeNull(column=expectation.column))
        results = batch.validate(ExpectationSuite("suite", parts), result_format="COMPLETE").results
        if not all(result.success for result in results):
            failures.append(Failure(expectation, sorted(row for result in results for row in _rows(result))))
    return failures


def _rows(result: Any) -> list[int]:
    # An expectation that could not run, on a missing column for one, is a failure without rows: it would look harmless.
    if not result.success and not result.result:
        raise RuntimeError(f"{result.expectation_config.type} could not run: {result.exception_info}")
    return list(result.result.get("unexpected_index_list", []))
