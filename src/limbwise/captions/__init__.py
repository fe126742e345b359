"""What a library says of its takes: captions, time ranges, splits and groups."""

from limbwise.captions.draft import draft_csv
from limbwise.captions.find import find_captions
from limbwise.captions.mirror import can_mirror, mirror_caption
from limbwise.captions.names import caption_from_name
from limbwise.captions.records import Caption, Found, Problem

__all__ = [
    "Caption",
    "Found",
    "Problem",
    "can_mirror",
    "caption_from_name",
    "draft_csv",
    "find_captions",
    "mirror_caption",
]
