"""How a new prompt takes over from the motion before it."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from limbwise.model.generator import Generator, without_text
from limbwise.model.layers import length_mask
from limbwise.model.sampling import Choice
from limbwise.model.text import Text

CONTEXT = 4
"""Indices of the earlier motion that the generator is shown."""
AT_ODDS = -0.1
"""Nats an index by which the text may make the earlier motion less likely, before it is taken to ask for another."""


@torch.no_grad()
def carried_on(generator: Generator, text: Text, choices: Sequence[Choice], earlier: Sequence[Tensor]) -> list[Choice]:
    """`choices`, each made to follow the indices in `earlier`, for standardised text.

    Motion that suits the text is continued. Other motion would be continued too, since a library holds few changes of
    action and the past outweighs the text; so there the new part opens with the text's nearest plausible index instead.
    """
    config, device = generator.config, generator.codebook.device
    pasts = [past[-min(CONTEXT, config.max_tokens // 3) :] for past in earlier]
    indices = pad_sequence(pasts, batch_first=True)
    lengths = torch.tensor([len(past) for past in pasts], device=device)
    blank = without_text(text, torch.ones_like(lengths, dtype=torch.bool))
    told, untold = (
        generator(generator.read(each), indices, torch.zeros_like(lengths)).float().log_softmax(-1)
        for each in (text, blank)
    )
    evidence = (told - untold)[:, :-1].take_along_dim(indices[..., None], -1)[..., 0]
    suits = (evidence * length_mask(lengths, indices.shape[1])).sum(1) >= AT_ODDS * lengths

    openings = told[:, 0, : generator.end]
    plausible = (openings - openings.amax(-1, keepdim=True)).exp() >= max(config.min_p, 0.05)
    last = generator.codebook[torch.stack([past[-1] for past in pasts])]
    nearest = (generator.codebook - last[:, None]).norm(dim=-1).masked_fill(~plausible, torch.inf).argmin(-1)
    return [
        replace(choice, past=tuple(past.tolist()))
        if suited or not config.text_dropout  # such a model cannot tell
        else replace(choice, opening=(first,))
        for choice, past, suited, first in zip(choices, pasts, suits.tolist(), nearest.tolist(), strict=True)
    ]
