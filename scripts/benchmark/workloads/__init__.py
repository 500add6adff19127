"""The benchmark's workloads. Each takes a model and a size, and returns rows of the table."""

from benchmark.workloads import browser, llama, scoring, start, training

WORKLOADS = {
    "question": scoring.one_question,
    "file": scoring.whole_file,
    "vote": scoring.vote,
    "train": training.small_batches,
    "train-64": training.large_batches,
    "start": start.cold_start,
    "warm-up": start.warm_up,
    "file-growth": scoring.memory_growth,
    "train-growth": training.memory_growth,
    "llama": llama.prompt_processing,
    "browser": browser.one_question,
}
