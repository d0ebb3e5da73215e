"""Morphologika files: [sections] of sizes, names, labels, points and a wireframe."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, quote
from ..tables import Table
from .covariates import column_values
from .points import Fault, parse_points, whole_number, without_comments
from .specimens import Options, Specimen


class Section(NamedTuple):
    path: Path
    name: str
    line: int
    text: str

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: [{self.name}] {cause}")

    def rows(self, expected: int | None = None) -> dict[int, str]:
        """The lines that hold something, by their number in the file."""
        lines = enumerate(without_comments(self.text, "'").split("\n"), start=self.line)
        rows = {number: line for number, line in lines if line.strip()}
        if expected not in (None, len(rows)):
            raise self.error(f"has {len(rows):,} lines in place of {expected:,}")
        return rows

    def words(self) -> list[str]:
        return without_comments(self.text, "'").split()

    def size(self) -> int:
        if not (size := whole_number(" ".join(self.words()))):
            raise self.error(f"has {quote(self.text.strip())} in place of a positive whole number")
        return size


def read_morphologika(path: Path, text: str, options: Options) -> list[Specimen]:
    sections = _sections(path, text)
    total, size, dimensions = (
        sections[name].size() for name in ("individuals", "landmarks", "dimensions")
    )
    blocks = _blocks(sections["rawpoints"], total, size)
    names = sections["names"].rows(total).values() if "names" in sections else [""] * total
    covariates, wireframe = _covariates(sections, total), _wireframe(sections, size)
    specimens = []
    for index, (name, block) in enumerate(zip(names, blocks, strict=True)):
        own = {label: values[index] for label, values in covariates.items()}
        specimen = Specimen(path, None, name.strip(), covariates=own)
        try:
            specimen.points, specimen.wireframe = parse_points(block), wireframe
            if specimen.points.shape != (size, dimensions):
                found = "{} landmarks in {}D".format(*specimen.points.shape)
                raise Fault(f"has {found}, where the file promises {size} in {dimensions}D")
        except Fault as fault:
            specimen.fault = str(fault)
        specimens.append(specimen)
    return specimens


def _sections(path: Path, text: str) -> dict[str, Section]:
    title, *parts = re.split(r"(?m)^[ \t]*\[([\w ]+)\]", text)
    sections: dict[str, Section] = {}
    line = 1 + title.count("\n")
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        section = Section(path, name.lower().replace(" ", ""), line, body)
        if sections.setdefault(section.name, section) is not section:
            raise section.error("occurs a second time")
        line += body.count("\n")
    for name in ("individuals", "landmarks", "dimensions", "rawpoints"):
        if name not in sections:
            raise InputError(f"{path}: has no [{name}], which a Morphologika file needs")
    return sections


def _blocks(points: Section, total: int, size: int) -> list[str]:
    """Each specimen's lines. The comments between them, if any, show which one is short."""
    blocks = [block for block in re.split(r"(?m)^[ \t]*'.*", points.text) if block.strip()]
    if len(blocks) == total:
        return blocks
    lines = list(points.rows(total * size).values())
    return ["\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]


def _covariates(sections: dict[str, Section], total: int) -> dict[str, np.ndarray]:
    covariates = {}
    if "labels" in sections and "labelvalues" in sections:
        labels, values = sections["labels"], sections["labelvalues"]
        rows = values.rows(total)
        names, cells = labels.words(), [line.split() for line in rows.values()]
        if "\t" in labels.text.strip() and any(len(row) != len(names) for row in cells):
            names = [name.strip() for name in labels.text.strip().split("\t")]
            cells = [[cell.strip() for cell in line.split("\t")] for line in rows.values()]
        for line, row in zip(rows, cells, strict=True):
            if len(row) < len(names) or any(row[len(names) :]):
                raise values.error(f"has {len(row)} values on line {line} for {len(names)} labels")
        if len(set(names) - {""}) < len(names):
            raise labels.error("has an empty or repeated name")
        table = Table.from_rows(labels.path, names, cells, labels.line, list(rows))
        covariates = {n: column_values(table, c, np.arange(total)) for c, n in enumerate(names)}
    elif alone := sections.get("labels") or sections.get("labelvalues"):
        raise alone.error("cannot be used without both [labels] and [labelvalues]")
    if "groups" in sections:
        words = sections["groups"].words()
        sizes = [whole_number(word) or 0 for word in words[1::2]]
        if len(words) % 2 or sum(sizes) != total:
            raise sections["groups"].error(f"must list names and sizes that add up to {total}")
        covariates["groups" if "group" in covariates else "group"] = np.repeat(words[::2], sizes)
    return covariates


def _wireframe(sections: dict[str, Section], size: int) -> tuple[int, ...]:
    if "wireframe" not in sections:
        return ()
    ends = [whole_number(word) or 0 for word in sections["wireframe"].words()]
    if len(ends) % 2 or not all(1 <= end <= size for end in ends):
        raise sections["wireframe"].error(f"must list pairs of landmarks from 1 to {size}")
    return tuple(end - 1 for end in ends)
