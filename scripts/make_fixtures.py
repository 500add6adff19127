"""Writes tiny random models, an adapter for each, and what transformers and PEFT make of them.

    python scripts/make_fixtures.py

The models go to tests/fixtures/models. Between them they cover each way of storing a model and
each adapter option that anyorder reads.
"""

import json
import math
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from reference import Question, load_model, load_tokenizer, pieces, read_questions, scores
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig, PreTrainedConfig

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
VOCABULARY = 320
PROMPTINGS = [
    ("standard", "list"),
    ("standard", "paper"),
    ("standard", "letters"),
    ("sbp", "list"),
    ("sbp", "paper"),
    ("cloze", "list"),
    ("sorted", "list"),
    ("sorted", "letters"),
]
LEARNING_RATE = 0.01
STEPS = 12


@dataclass(frozen=True)
class Fixture:
    name: str
    config: PreTrainedConfig
    lora: LoraConfig
    dtype: torch.dtype
    adds_start_token: bool = False
    shard_size: str = "1GB"


def fixtures() -> list[Fixture]:
    common = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 1}
    llama = {
        **common,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 256,
    }
    llama3_rope = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    unusual = {"head_dim": 12, "attention_bias": True, "mlp_bias": True}
    lora = {"r": 2, "lora_alpha": 4, "task_type": "CAUSAL_LM"}
    return [
        Fixture(
            "llama",
            LlamaConfig(**llama, tie_word_embeddings=True),
            LoraConfig(**lora, target_modules="all-linear"),
            torch.bfloat16,
        ),
        Fixture(
            "llama-unusual",
            LlamaConfig(**llama, **unusual, tie_word_embeddings=False, rope_parameters=llama3_rope),
            LoraConfig(
                **lora,
                target_modules=["q_proj", "v_proj", "down_proj"],
                layers_to_transform=[1],
                use_rslora=True,
                rank_pattern={"v_proj": 3},
                alpha_pattern={"layers.1.mlp.down_proj": 1},
            ),
            torch.float16,
            adds_start_token=True,
            shard_size="50KB",
        ),
        Fixture(
            "gpt2",
            GPT2Config(**common, n_embd=32, n_layer=2, n_head=4, n_positions=256),
            LoraConfig(**lora, target_modules=["c_attn", "c_proj", "c_fc"], fan_in_fan_out=True),
            torch.float32,
        ),
    ]


def write_tokenizer(fixture: Fixture, questions: list[Question], folder: Path) -> None:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<s>", "<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    )
    texts = [pieces(question, "standard", "list") for question in questions]
    tokenizer.train_from_iterator([text.prefix + text.suffix for text in texts], trainer)
    if fixture.adds_start_token:
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 0)])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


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
    adapted.peft_config["default"].base_model_name_or_path = fixture.name
    adapted.save_pretrained(folder / "adapter", save_embedding_layers=False)
    (folder / "adapter" / "README.md").unlink()
    (folder / "generation_config.json").unlink()


def factors(model: PeftModel) -> dict[str, torch.Tensor]:
    named = model.named_parameters()
    return {name.replace(".default", ""): value for name, value in named if "lora_" in name}


def all_scores(model: torch.nn.Module, folder: Path, questions: list[Question]) -> object:
    tokenizer = load_tokenizer(folder)

    def of(question: Question, method: str, template: str) -> list[float]:
        order = list(range(len(question.options)))
        if method == "sorted":
            order.sort(key=question.options.__getitem__)
        shown = replace(question, options=[question.options[option] for option in order])
        with torch.no_grad():
            by_slot = scores(model, tokenizer, shown, method, template).tolist()
        return [round(by_slot[order.index(option)], 6) for option in range(len(order))]

    return {
        f"{method} {template}": [of(question, method, template) for question in questions]
        for method, template in PROMPTINGS
    }


def question_loss(loss: str, values: torch.Tensor, question: Question) -> torch.Tensor:
    right = values[question.answer]
    wrong = values[[option != question.options[question.answer] for option in question.options]]
    if loss == "margin":
        return (1 - (right - wrong.max())).relu()
    if loss == "answer":
        return -right
    return torch.cat([right[None], wrong]).logsumexp(0) - right


def training(loss: str, folder: Path, questions: list[Question]) -> object:
    """Each step's loss and the first step's gradient norms, with all questions in each batch."""
    model = PeftModel.from_pretrained(load_model(folder), folder / "adapter", is_trainable=True)
    model.eval()
    tokenizer, trained = load_tokenizer(folder), factors(model)
    optimizer = torch.optim.AdamW(trained.values(), weight_decay=0.0)
    warm_up = math.ceil(STEPS / 10)
    losses, norms = [], {}
    for step in range(STEPS):
        optimizer.zero_grad()
        each = [
            question_loss(loss, scores(model, tokenizer, q, "sbp", "list"), q) for q in questions
        ]
        mean = torch.stack(each).mean()
        mean.backward()
        losses.append(mean.item())
        if step == 0:
            norms = {name: factor.grad.norm().item() for name, factor in trained.items()}
        torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
        share = min((step + 1) / warm_up, (STEPS - step) / (STEPS - warm_up))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * share
        optimizer.step()
    return {"lr": LEARNING_RATE, "losses": losses, "gradient_norms": norms}


def main() -> None:
    questions = read_questions(FIXTURES / "questions.jsonl")
    for seed, fixture in enumerate(fixtures()):
        torch.manual_seed(seed)
        folder = FIXTURES / "models" / fixture.name
        shutil.rmtree(folder, ignore_errors=True)
        write_weights(fixture, folder)
        write_tokenizer(fixture, questions, folder)
        adapted = PeftModel.from_pretrained(load_model(folder), folder / "adapter").eval()
        losses = ["margin", "answer", "softmax"]
        expected = {
            "base": all_scores(load_model(folder), folder, questions),
            "adapted": all_scores(adapted, folder, questions),
            "training": {loss: training(loss, folder, questions) for loss in losses},
        }
        (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
