"""Writes tiny random models, an adapter for each, and what transformers and PEFT make of them.

    python scripts/make_fixtures.py [NAME...]

The models go to tests/fixtures/models. The name `tokenizers` stands for tests/fixtures/tokenizers.
Without names, it writes that and all the models in fixture_list.py.
"""

import json
import shutil
import sys
import warnings
from dataclasses import asdict
from pathlib import Path

import torch
from fixture_checks import check
from fixture_ids import write_tokenizers
from fixture_list import Fixture, fixtures
from fixture_values import all_scores, factors, framed_scores, generation, perplexity, training
from peft import PeftModel, get_peft_model
from reference import Question, load_model, read_questions
from transformers import AutoModelForCausalLM

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
QUESTIONS = FIXTURES / "questions.jsonl"
# Unsorted, of unequal lengths, and with the answer in the middle, so that a wrong layout shows.
SHOT = Question("Which is hot?", ["snow", "the Sun", "ice"], 1)


def write_weights(fixture: Fixture, folder: Path) -> None:
    # Far larger than at the start of training, so that a wrong mask or position shows.
    model = AutoModelForCausalLM.from_config(fixture.config)
    is_gemma = fixture.config.model_type.startswith("gemma")
    for name, parameter in model.named_parameters():
        is_norm_weight = parameter.dim() == 1 and name.endswith("weight")
        # Gemma's norms store w and multiply by 1 + w.
        torch.nn.init.normal_(parameter, mean=float(is_norm_weight and not is_gemma), std=0.25)
        if is_gemma and name.endswith("model.norm.weight"):
            # Without mixed signs, its large tied embeddings make it generate one token for ever.
            torch.nn.init.normal_(parameter, mean=-1.0, std=1.0)
    model.to(fixture.dtype).save_pretrained(folder, max_shard_size=fixture.shard_size)
    if fixture.rewrite_config:
        rewritten = fixture.rewrite_config(json.loads((folder / "config.json").read_text()))
        (folder / "config.json").write_text(json.dumps(rewritten, indent=2, sort_keys=True) + "\n")

    adapted = get_peft_model(load_model(folder), fixture.lora)
    for parameter in factors(adapted).values():
        torch.nn.init.normal_(parameter, std=0.15)
    config = adapted.peft_config["default"]
    config.base_model_name_or_path = fixture.name
    # PEFT keeps a set, whose order would change the file on each run.
    if isinstance(config.target_modules, set):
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
            "generation": generation(base, folder, prompt=fixture.tagged_prompt),
        }
        if fixture.tokenizer.has_chat_template:
            expected["framed"] = framed_scores(base, folder, questions[:2], [SHOT])
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def main() -> None:
    # Expected ids must be those of the whole text.
    warnings.filterwarnings("error", "a token spans two pieces")
    names = sys.argv[1:]
    if unknown := set(names) - {"tokenizers", *(fixture.name for fixture in fixtures())}:
        sys.exit(f"no such fixture: {', '.join(sorted(unknown))}")
    questions = read_questions(QUESTIONS)
    for seed, fixture in enumerate(fixtures()):
        if names and fixture.name not in names:
            continue
        torch.manual_seed(seed)
        folder = FIXTURES / "models" / fixture.name
        shutil.rmtree(folder, ignore_errors=True)
        write_weights(fixture, folder)
        fixture.tokenizer.write(questions, folder)
        check(fixture, questions, folder)
        write_expected(fixture, questions, folder)
    (FIXTURES / "models" / "shot.jsonl").write_text(json.dumps(asdict(SHOT)) + "\n")
    if not names or "tokenizers" in names:
        write_tokenizers(FIXTURES / "tokenizers", SHOT)


if __name__ == "__main__":
    main()
