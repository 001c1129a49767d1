"""Human-written text from packaged corpora. docs/data.md says how to fetch them."""

import argparse
import ast
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

NOVELS = (
    "austen-emma",
    "austen-persuasion",
    "austen-sense",
    "carroll-alice",
    "chesterton-ball",
    "chesterton-thursday",
    "edgeworth-parents",
)


@dataclass(frozen=True)
class Document:
    origin: str
    paragraphs: list[str]


@dataclass(frozen=True)
class Sources:
    """The folders of conda-forge's nltk_data and Python 3.7.3, and Debian's dict-jargon."""

    root: Path

    @staticmethod
    def add_argument(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "sources",
            type=lambda folder: Sources(Path(folder)),
            help="folder that holds nltk/, python/ and jargon/",
        )

    @property
    def corpora(self) -> Path:
        return self.root / "nltk/lib/nltk_data/corpora"

    @property
    def stdlib(self) -> Path:
        return self.root / "python/lib/python3.7"

    def speeches(self) -> Iterator[Document]:
        for path in sorted(self.corpora.glob("state_union/*.txt")):
            text = re.sub(r"[(\[](Applause|Laughter)[^)\]]*[)\]]", "", path.read_text("latin-1"))
            yield Document(path.stem, text.splitlines())

    def fiction(self) -> Iterator[Document]:
        for novel in NOVELS:
            text = (self.corpora / f"gutenberg/{novel}.txt").read_text("latin-1")
            yield Document(novel, _blocks(text.replace("_", "")))

    def parliament(self, language: str = "english") -> Iterator[Document]:
        for path in sorted(self.corpora.glob(f"europarl_raw/{language}/ep-*")):
            lines = path.read_text("utf-8").splitlines()
            yield Document(path.stem, [_close_up_quotes(line) for line in lines])

    def documentation(self) -> Iterator[Document]:
        module = ast.parse((self.stdlib / "pydoc_data/topics.py").read_text("utf-8"))
        assignment = next(node for node in module.body if isinstance(node, ast.Assign))
        for topic, text in ast.literal_eval(assignment.value).items():
            yield Document(f"reference/{topic}", _sentences_only(text))
        for path in sorted(self.stdlib.rglob("*.py")):
            name = path.relative_to(self.stdlib)
            if {"test", "tests", "site-packages"} & set(name.parts):
                continue
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    yield Document(str(name), _sentences_only(ast.get_docstring(node) or ""))

    def glossary(self) -> Iterator[Document]:
        packed = (self.root / "jargon/usr/share/dictd/jargon.dict.dz").read_bytes()
        for entry in re.split(r"\n\n(?=\S)", gzip.decompress(packed).decode()):
            headword, _, body = entry.partition("\n")
            # Cross-reference braces, sense numbers and usage labels are markup.
            body = re.sub(r"[{}]|^ +\d+\. (\[[^\]]*\] )?", "", body, flags=re.MULTILINE)
            yield Document(headword, _blocks(body)[1:])


def _blocks(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)


def _sentences_only(text: str) -> list[str]:
    """Paragraphs without emphasis marks; headings, lists and code leave an empty one."""
    blocks = _blocks(re.sub(r"\*(\w[\w -]*)\*", r"\1", text))
    return [b if re.fullmatch(r"\s*[A-Z].*[.)]\s*", b, re.DOTALL) else "" for b in blocks]


def _close_up_quotes(line: str) -> str:
    """Europarl comes tokenised, with a space on both sides of every quotation mark."""
    line = re.sub(r"(?<=\w) ' (s|t)\b", r"'\1", line)
    line = re.sub(r"""(^| )(["']) (.+?) \2(?= |$)""", r"\1\2\3\2", line)
    return line.replace("s ' ", "s' ")
