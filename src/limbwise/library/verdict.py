"""Whether a library is fit to train on, in words and numbers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from limbwise.library.judging import Checker, Finding, by_pandas, judge
from limbwise.library.rules import Effect
from limbwise.library.survey import Survey

LISTED = 5
"""Takes named in the terminal."""


@dataclass(frozen=True)
class Verdict:
    survey: Survey
    findings: list[Finding]
    takes: pd.DataFrame
    """Those that are used."""
    captions: pd.DataFrame
    """Those that are used."""

    @classmethod
    def of(cls, survey: Survey, checker: Checker = by_pandas) -> Self:
        findings, remaining = judge(survey.tables, survey.rules, checker)
        return cls(survey, findings, remaining["takes"], remaining["captions"])

    @cached_property
    def counts(self) -> Counter[Effect]:
        return Counter(finding.effect for finding in self.findings)

    @property
    def bad_share(self) -> float:
        """Of the takes that are meant for training."""
        return self.counts["set_aside"] / max(self.counts["set_aside"] + len(self.takes), 1)

    @property
    def lack(self) -> str | None:
        """What the library lacks for there to be a data set at all."""
        if self.takes.empty:
            return "No take is usable."
        if self.survey.origin and not (self.takes["split"] == "train").any():
            return "No usable take is in the training split. Write `train` in the `split` column of some."
        return None

    def failure(self, max_bad_share: float) -> str | None:
        """Why training must not start; None if it may."""
        if self.lack:
            return self.lack
        if self.bad_share > max_bad_share:
            return (
                f"{self.bad_share:.1%} of the takes are set aside, over the limit of {100 * max_bad_share:g}%. "
                "Mend or remove them, or raise the limit (validate.max_bad_share)."
            )
        training = self.takes.loc[self.takes["split"] == "train", "take"]
        if self.survey.origin and not self.captions["take"].isin(training).any():
            return "No training take has a caption. Add a captions.csv with the columns `file` and `caption`."
        return None

    def summary(self) -> str:
        """A line of counts, then the first takes that are left out."""
        counts = self.counts
        parts = [
            f"{counted(len(self.takes), 'usable take')} ({self.takes['seconds'].sum() / 60:.1f} min)",
            self.survey.origin and counted(len(self.captions), "caption"),
            counts["set_aside"] and f"{counts['set_aside']:,} set aside ({self.bad_share:.1%})",
            counts["skipped"] and f"{counts['skipped']:,} skipped",
            counts["dropped"] and counted(counts["dropped"], "caption fault"),
            counts["kept"] and counted(counts["kept"], "warning"),
        ]
        left_out = [f for effect in ("set_aside", "skipped") for f in self.findings if f.effect == effect]
        lines = [", ".join(part for part in parts if part) + "."]
        lines += [f"  {finding.effect.replace('_', ' ')}: {_printable(str(finding))}" for finding in left_out[:LISTED]]
        if len(left_out) > LISTED:
            lines.append(f"  and {len(left_out) - LISTED:,} more")
        if self.survey.origin == "names" and not self.captions.empty:
            lines.append("The library has no caption file, so the captions come from the takes' names.")
        return "\n".join(lines)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
