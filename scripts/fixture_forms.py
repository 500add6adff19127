"""The forms in which publishers save a tokenizer: a pipeline, its settings and a chat template."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fixture_tokenizers import (
    END,
    START,
    add_around,
    byte_level,
    look_ahead,
    metaspace,
    prepend,
    replace_only,
    unigram,
)
from reference import Question
from tokenizers import Tokenizer


@dataclass(frozen=True)
class Form:
    build: Callable[[list[Question]], Tokenizer]
    # What tokenizer_config.json holds. Without any, there is no such file.
    settings: dict[str, object] = field(default_factory=dict)
    template_file: str | None = None

    @property
    def has_chat_template(self) -> bool:
        return "chat_template" in self.settings or self.template_file is not None

    def write(self, questions: list[Question], folder: Path) -> None:
        self.build(questions).save(str(folder / "tokenizer.json"), pretty=False)
        if self.settings:
            text = json.dumps(self.settings, indent=2) + "\n"
            (folder / "tokenizer_config.json").write_text(text)
        if self.template_file:
            (folder / "chat_template.jinja").write_text(self.template_file)


def with_start(questions: list[Question]) -> Tokenizer:
    return add_around(byte_level(questions), f"{START} $A")


def one_turn(before: str, after: str, reply: str = "") -> str:
    """A chat template with this text around each message, and `reply` as its generation prompt."""
    # As expressions, since Jinja trims a line break that follows a block.
    turn = "{{ " + f"{before!r} + message['content'] | trim + {after!r}" + " }}"
    opening = "{% if add_generation_prompt %}{{ " + repr(reply) + " }}{% endif %}"
    return "{% for message in messages %}" + turn + "{% endfor %}" + (opening if reply else "")


# Under this class, transformers runs tokenizer.json as it is.
BYTE_SETTINGS: dict[str, object] = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "bos_token": START,
    "eos_token": END,
}
LLAMA_SETTINGS = BYTE_SETTINGS | {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
START_AS_OBJECT = {"__type": "AddedToken", "content": START} | dict.fromkeys(
    ["lstrip", "normalized", "rstrip", "single_word"], False
)
IMAGE_TOKENS = ["<start_of_image>", "<end_of_image>", "<image_soft_token>"]
GEMMA_TOKENS = [
    *["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "<start_of_turn>", "<end_of_turn>"],
    *IMAGE_TOKENS,
]
BOS = "{{ bos_token }}"

INLINE_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<s>' + message['role'] + '\\n' + message['content'].strip() + '<|endoftext|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<s>assistant\\n' }}{% endif %}"
)
# The start token opens the first turn. The layout needs Jinja's trim_blocks and lstrip_blocks.
FILE_TEMPLATE = """\
{{ bos_token }}{% for message in messages %}
    {% if not loop.first %}<s>{% endif %}
{{ message.role.upper() }}
{{ message.content.strip() }}{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}
<s>ASSISTANT
{% endif %}
"""
GENERATION_TEMPLATE = """\
{%- for message in messages -%}
    {%- if message.role == "assistant" -%}
        {% generation %}
        {{- "<s>assistant\\n" + message.content + eos_token + "\\n" -}}
        {% endgeneration %}
    {%- else -%}
        {{- "<s>" + message.role + "\\n" + message.content + eos_token + "\\n" -}}
    {%- endif -%}
{%- endfor -%}
{%- if add_generation_prompt -%}
    {{- "<s>assistant\\n" -}}
{%- endif -%}
"""

PLAIN = Form(byte_level)
WITH_START = Form(with_start)
INLINE_CHAT = Form(byte_level, BYTE_SETTINGS | {"chat_template": INLINE_TEMPLATE})
CHAT_IN_A_FILE = Form(with_start, BYTE_SETTINGS | {"bos_token": START_AS_OBJECT}, FILE_TEMPLATE)
PREFIX_SPACE = Form(
    partial(byte_level, add_prefix_space=True),
    BYTE_SETTINGS | {"add_prefix_space": True, "chat_template": one_turn(START, END, START)},
)
LOOK_AHEAD = Form(
    look_ahead,
    BYTE_SETTINGS | {"chat_template": one_turn("<s>user\n\n", END, "<s>assistant\n\n")},
)
GENERATION_TAGS = Form(look_ahead, BYTE_SETTINGS, GENERATION_TEMPLATE)
NFC = Form(partial(look_ahead, nfc=True), BYTE_SETTINGS | {"chat_template": INLINE_TEMPLATE})

PREPEND = Form(prepend, LLAMA_SETTINGS | {"chat_template": BOS + one_turn("[INST] ", " [/INST]")})
PREPEND_WITH_END = Form(partial(prepend, around="<s> $A </s>"), LLAMA_SETTINGS)
# This class replaces the normalizer by Metaspace, which puts no `▁` after a special token.
PREPEND_OVERRIDDEN = Form(
    prepend, PREPEND.settings | {"tokenizer_class": "LlamaTokenizerFast", "legacy": False}
)
RSTRIP = Form(
    partial(prepend, stripping=["<|user|>", "<|end|>", "<|assistant|>"]),
    LLAMA_SETTINGS | {"chat_template": one_turn("<|user|>\n", "<|end|>\n", "<|assistant|>\n")},
)
METASPACE_FIRST = Form(
    partial(metaspace, scheme="first", split=False),
    LLAMA_SETTINGS | {"chat_template": BOS + one_turn("[INST] ", "[/INST]")},
)
METASPACE_ALWAYS = Form(
    partial(metaspace, scheme="always", split=True),
    LLAMA_SETTINGS | {"chat_template": BOS + one_turn("[INST]", "[/INST]")},
)
GEMMA = Form(
    partial(replace_only, special=GEMMA_TOKENS),
    {
        "tokenizer_class": "GemmaTokenizer",
        "bos_token": "<bos>",
        "eos_token": "<eos>",
        "chat_template": BOS
        + one_turn("<start_of_turn>user\n", "<end_of_turn>\n", "<start_of_turn>model\n"),
    },
)
UNIGRAM = Form(
    unigram,
    {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": "</s>",
        "unk_token": "<unk>",
        "chat_template": one_turn("User: ", "</s>", "Assistant: "),
    },
)
