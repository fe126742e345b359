"""Everything that is measured of a library, as it is stored for the `validate` stage."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

import pandas as pd

from limbwise.atomic import write_json
from limbwise.library.judging import Tables
from limbwise.library.rules import ADMISSION, QUALITY, RULES, Rule, Table
from limbwise.motion.codec import Codec


@dataclass(frozen=True)
class Survey:
    tables: Tables
    codec: Codec | None
    """None where the library gives no rig."""
    origin: str | None
    """Where the captions come from; None for a single file, which is not expected to have any."""

    @property
    def rules(self) -> tuple[Rule, ...]:
        return RULES if self.origin else (*ADMISSION, *QUALITY)

    def write(self, folder: Path) -> None:
        write_json(folder / "survey.json", {"origin": self.origin})
        for name, table in self.tables.items():
            table.to_parquet(folder / f"{name}.parquet", index=False)

    @classmethod
    def read(cls, folder: Path, codec: Codec) -> Self:
        tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in get_args(Table)}
        return cls(tables, codec, json.loads((folder / "survey.json").read_bytes())["origin"])
