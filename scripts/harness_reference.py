"""Writes tests/fixtures/harness/mmlu.jsonl: lm-evaluation-harness's scores for 200 MMLU rows.

The harness builds the prompts from its own task files and scores them, zero-shot, in f32 and
without a chat template. Only the source of the rows is replaced. The fixture comes from lm-eval
0.4.13, which nothing else needs, so install it in an environment of its own:

    pip install -r scripts/requirements.txt lm-eval==0.4.13
    python scripts/harness_reference.py MMLU

MMLU is the folder that holds val/SUBJECT_val.csv. The fixture has none of its text: a line names a
row, and gives the log-likelihoods of the four letters and the hash of the prompt before them.
"""

import csv
import json
import sys
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

import lm_eval
import torch
from datasets import Dataset, DatasetDict
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks._yaml_loader import load_yaml

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SUBJECTS = 50
ROWS_PER_SUBJECT = 4
SUFFIX = "_val.csv"
TASK_FILES = Path(lm_eval.__file__).parent / "tasks/mmlu/default"
FIXTURE = Path(__file__).resolve().parent.parent / "tests/fixtures/harness/mmlu.jsonl"


def read_rows(path: Path) -> Dataset:
    """A subject's first rows, untrimmed, in the columns that the harness reads."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = [
            {"question": question, "choices": choices, "answer": "ABCD".index(letter)}
            for question, *choices, letter in islice(csv.reader(file), ROWS_PER_SUBJECT)
        ]
    return Dataset.from_list(rows)


def load_task(subject: str, rows: Dataset) -> ConfigurableTask:
    config = load_yaml(TASK_FILES / f"mmlu_{subject}.yaml")
    # The task opens its split of worked examples even when it shows none.
    splits = DatasetDict({config["test_split"]: rows, config["fewshot_split"]: rows})
    return ConfigurableTask(config={**config, "custom_dataset": lambda **_: splits})


def records(folder: Path) -> Iterator[dict[str, Any]]:
    subjects = sorted(path.name.removesuffix(SUFFIX) for path in folder.glob(f"*{SUFFIX}"))
    if len(subjects) < SUBJECTS:
        sys.exit(f"{folder} has {len(subjects)} files named *{SUFFIX}; {SUBJECTS} are needed")
    tasks = {
        subject: load_task(subject, read_rows(folder / f"{subject}{SUFFIX}"))
        for subject in subjects[:SUBJECTS]
    }
    model = HFLM(MODEL, dtype="float32", device="cpu", batch_size=1)
    results = lm_eval.simple_evaluate(model, tasks=list(tasks.values()), num_fewshot=0)
    for subject, task in tasks.items():
        for sample in results["samples"][task.config.task]:
            (prompt,) = {context for context, _ in sample["arguments"]}
            yield {
                "subject": subject,
                "row": sample["doc_id"],
                "loglikelihoods": [round(value, 6) for value, _ in sample["filtered_resps"]],
                "prompt_sha256": sha256(prompt.encode()).hexdigest(),
            }


def main() -> None:
    (mmlu,) = sys.argv[1:]
    torch.set_num_threads(1)
    lines = [f"{json.dumps(record)}\n" for record in records(Path(mmlu) / "val")]
    FIXTURE.parent.mkdir(exist_ok=True)
    FIXTURE.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
