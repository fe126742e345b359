"""The table of action pairs, and what is expected of it."""

import numpy as np
import pandas as pd
import pyarrow as pa
from great_expectations import expectations as expect

from limbwise.errors import LimbwiseError
from limbwise.library.expectations import check
from limbwise.tasks.dataset import SPLITS

PAIRS = pa.schema(
    [
        ("take", pa.string()),
        ("split", pa.string()),
        ("caption", pa.string()),
        ("mirrored", pa.bool_()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("shift", pa.int32()),  # frames left out after `start`
        ("tokens", pa.list_(pa.int16())),  # indices into the first codebook
        ("residual_tokens", pa.list_(pa.int16())),  # [tokens, further codebooks], flattened
    ]
)


def check_pairs(pairs: pd.DataFrame, codes: int) -> None:
    """Raise unless the generator can learn from these pairs, and be judged fairly on the held-out ones."""
    if not (pairs["split"] == "train").any():
        raise LimbwiseError("no take in the training split has a caption; add a captions.csv to the library")
    measures = pairs[["split", "caption"]].assign(
        tokens=pairs["tokens"].map(len),
        lowest_index=[np.min(tokens, initial=0) for tokens in pairs["tokens"]],
        highest_index=[np.max(tokens, initial=0) for tokens in pairs["tokens"]],
        splits_of_take=pairs.groupby("take")["split"].transform("nunique"),
    )
    failures = check(
        measures,
        [
            expect.ExpectColumnValuesToBeInSet(column="split", value_set=list(SPLITS)),
            expect.ExpectColumnValuesToMatchRegex(column="caption", regex=r"\S"),
            expect.ExpectColumnValuesToBeBetween(column="tokens", min_value=1),
            expect.ExpectColumnValuesToBeBetween(column="lowest_index", min_value=0),
            expect.ExpectColumnValuesToBeBetween(column="highest_index", max_value=codes - 1),
            expect.ExpectColumnValuesToBeBetween(column="splits_of_take", max_value=1),
        ],
    )
    if failures:
        take = pairs["take"].iloc[failures[0].rows[0]]
        raise LimbwiseError(f"the action pairs are unfit to train on: {failures[0]}, the first of them for {take}")
