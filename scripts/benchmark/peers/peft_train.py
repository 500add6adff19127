"""An epoch of `anyorder train`'s default recipe, done with PEFT: a line of JSON for each step."""

import json
from argparse import ArgumentParser
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from reference import Question, load_tokenizer, read_questions
from transformers import get_linear_schedule_with_warmup

from benchmark.batch import collate, log_probs, option_scores
from benchmark.layout import layouts
from benchmark.peers.pytorch import load


def softmax_loss(scores: torch.Tensor, question: Question) -> torch.Tensor:
    right = question.options[question.answer]
    wrong = [index for index, option in enumerate(question.options) if option != right]
    return -scores[[question.answer, *wrong]].log_softmax(0)[0]


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--compile", action="store_true")
    options = parser.parse_args()
    is_on_gpu = options.device == "cuda"

    tokenizer, questions = load_tokenizer(options.model), read_questions(options.data)
    packed = [next(layouts(tokenizer, question, "sbp")) for question in questions]
    lora = LoraConfig(r=8, lora_alpha=16, lora_dropout=0.05, target_modules="all-linear")
    model = get_peft_model(load(options.model, options.device), lora).train().get_base_model()
    if options.compile:
        model.base_model.compile(dynamic=True)
    factors = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(factors, lr=5e-4, weight_decay=0, fused=True)
    starts = range(0, len(questions), options.batch)
    schedule = get_linear_schedule_with_warmup(optimizer, len(starts) // 10, len(starts))

    for start in starts:
        step = slice(start, start + options.batch)
        # A CPU pays for each padded token, but little for attention over one long row.
        rows = [[layout] for layout in packed[step]] if is_on_gpu else [packed[step]]
        with torch.autocast(options.device, torch.bfloat16, enabled=is_on_gpu):
            values = log_probs(model, collate(rows, options.device))
        scores = option_scores(values, packed[step])
        loss = torch.stack(list(map(softmax_loss, scores, questions[step]))).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(factors, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if is_on_gpu:
            torch.cuda.synchronize()
        tokens = sum(len(layout.tokens) for layout in packed[step])
        print(json.dumps({"event": "step", "loss": loss.item(), "tokens": tokens}), flush=True)


if __name__ == "__main__":
    main()
