"""A model in a peer's own format, kept in the tools folder."""

import hashlib
import shutil
from pathlib import Path

from benchmark.process import Failure, Unavailable, python, say
from benchmark.subject import Subject

PACKAGE = Path(__file__).parent.parent


def converted(subject: Subject, converter: str) -> Path:
    """The folder that `converter`, a module of `peers`, wrote for this model."""
    digest = hashlib.sha256()
    code = [PACKAGE / "peers" / f"{converter}.py", PACKAGE / "batch.py"]
    for path in [
        *code,
        subject.folder / "config.json",
        *sorted(subject.folder.glob("*.safetensors")),
    ]:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    folder = Path(subject.options.tools, "models", f"{converter}-{digest.hexdigest()[:16]}")
    if not folder.exists():
        say(f"Converting {subject.name} into {folder} (once)")
        unfinished = folder.with_name(f"{folder.name}.partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        try:
            subject.run(python(f"peers.{converter}", subject.folder, unfinished))
        except Failure as failure:
            say(str(failure))
            shutil.rmtree(unfinished)
            raise Unavailable("the model could not be converted") from failure
        unfinished.rename(folder)
    return folder
