"""The letters' priors of calibration and of PriDe."""

from collections.abc import Callable
from dataclasses import replace

import torch
from reference import Question

# From a question to its letters' scores.
Ask = Callable[[Question], torch.Tensor]


def calibration(ask: Ask, count: int) -> torch.Tensor:
    empty = [Question(filler, [filler] * count, 0) for filler in ["N/A", "", "[MASK]"]]
    return torch.stack([ask(question).softmax(0) for question in empty]).mean(0)


def pride(ask: Ask, questions: list[Question]) -> torch.Tensor:
    """The questions have one number of options."""

    def own(question: Question) -> torch.Tensor:
        options = question.options
        turns = [options[first:] + options[:first] for first in range(len(options))]
        by_turn = [ask(replace(question, options=turn)).log_softmax(0) for turn in turns]
        return torch.stack(by_turn).mean(0).softmax(0)

    return torch.stack([own(question) for question in questions]).mean(0)
