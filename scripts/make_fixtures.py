"""Writes tiny random models, an adapter for each, and what transformers and PEFT make of them.

    python scripts/make_fixtures.py [NAME...]

The models go to tests/fixtures/models. Without names, it writes all those in fixture_list.py.
"""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import torch
from fixture_list import END, START, VOCABULARY, Fixture, fixtures
from fixture_values import all_scores, factors, framed_scores, generation, perplexity, training
from peft import PeftModel, get_peft_model
from reference import Question, load_model, pieces, read_questions
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
QUESTIONS = FIXTURES / "questions.jsonl"
# Unsorted, of unequal lengths, and with the answer in the middle, so that a wrong layout shows.
SHOT = Question("Which is hot?", ["snow", "the Sun", "ice"], 1)


def write_tokenizer(fixture: Fixture, questions: list[Question], folder: Path) -> None:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=[START, END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    )
    texts = [pieces(question, "standard", "list") for question in questions]
    tokenizer.train_from_iterator([text.prefix + text.suffix for text in texts], trainer)
    if fixture.adds_start_token:
        tokenizer.post_processor = processors.TemplateProcessing(f"{START} $A", None, [(START, 0)])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    for name, text in fixture.chat_files.items():
        (folder / name).write_text(text)


def write_weights(fixture: Fixture, folder: Path) -> None:
    # Far larger than at the start of training, so that a wrong mask or position shows.
    model = AutoModelForCausalLM.from_config(fixture.config)
    for name, parameter in model.named_parameters():
        is_norm_weight = parameter.dim() == 1 and name.endswith("weight")
        torch.nn.init.normal_(parameter, mean=float(is_norm_weight), std=0.25)
    model.to(fixture.dtype).save_pretrained(folder, max_shard_size=fixture.shard_size)

    adapted = get_peft_model(load_model(folder), fixture.lora)
    for parameter in factors(adapted).values():
        torch.nn.init.normal_(parameter, std=0.15)
    config = adapted.peft_config["default"]
    config.base_model_name_or_path = fixture.name
    # PEFT keeps a set, whose order would change the file on each run.
    config.target_modules = sorted(config.target_modules)
    adapted.save_pretrained(folder / "adapter", save_embedding_layers=False)
    (folder / "adapter" / "README.md").unlink()
    (folder / "generation_config.json").unlink()


def write_expected(fixture: Fixture, questions: list[Question], folder: Path) -> None:
    base = load_model(folder)
    adapted = PeftModel.from_pretrained(load_model(folder), folder / "adapter").eval()
    trained = {loss: training(loss, folder, questions) for loss in ["margin", "answer", "softmax"]}
    with torch.no_grad():
        expected = {
            "base": all_scores(base, folder, questions),
            "adapted": all_scores(adapted, folder, questions),
            "training": trained,
            "perplexity": perplexity(base, folder, QUESTIONS.read_text("utf-8")),
            "generation": generation(base, folder),
        }
        if fixture.chat_files:
            expected["framed"] = framed_scores(base, folder, questions[:2], [SHOT])
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def main() -> None:
    names = sys.argv[1:]
    if unknown := set(names) - {fixture.name for fixture in fixtures()}:
        sys.exit(f"no such fixture: {', '.join(sorted(unknown))}")
    questions = read_questions(QUESTIONS)
    for seed, fixture in enumerate(fixtures()):
        if names and fixture.name not in names:
            continue
        torch.manual_seed(seed)
        folder = FIXTURES / "models" / fixture.name
        shutil.rmtree(folder, ignore_errors=True)
        write_weights(fixture, folder)
        write_tokenizer(fixture, questions, folder)
        write_expected(fixture, questions, folder)
    (FIXTURES / "models" / "shot.jsonl").write_text(json.dumps(asdict(SHOT)) + "\n")


if __name__ == "__main__":
    main()
