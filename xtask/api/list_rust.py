"""Prints the public items of the `graph-sampling` crate, one per line, from its rustdoc pages."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Tag

# Of the auto traits, only these two are listed, because programs rely on them.
AUTO_TRAIT = re.compile(r"\b(Send|Sync) for\b")
LEFT_OUT = "#blanket-implementations-list, #implementors-list, .docblock, .hideme, a.tooltip"


def code(tag: Tag) -> str:
    text = re.sub(r"(?<=\S)where\b", " where", " ".join(tag.get_text().split()))
    return text.replace("( ", "(").replace(", )", ")").rstrip(",")


def items(page: BeautifulSoup) -> Iterator[str]:
    for tag in page.select(LEFT_OUT):
        tag.decompose()
    # An enum's variants and a trait's methods follow on lines of their own.
    yield from (code(tag).split("{")[0].strip(" ,") for tag in page.select("pre.item-decl"))
    for tag in page.select(".code-header"):
        is_impl, line = code(tag).startswith("impl"), code(tag)
        if tag.find_parent(id="synthetic-implementations-list"):
            if AUTO_TRAIT.search(line):
                yield line
        elif is_impl or not tag.find_parent(id="trait-implementations-list"):
            yield line if is_impl else f"    {line}"


def main(folder: Path) -> None:
    for path in sorted(folder.rglob("*.*.html")):
        # rustdoc leaves the brackets of `Iterator<Item: Into<T>>` unescaped.
        html = re.sub(r"<(?=[A-Z])", "&lt;", path.read_text("utf-8"))
        lines = list(items(BeautifulSoup(html, "html.parser")))
        # An item's private path has a page that only redirects.
        if lines:
            print("#", "::".join([*path.parent.relative_to(folder).parts, path.name.split(".")[1]]))
            print(*lines, sep="\n", end="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
