"""An mdBook preprocessor that keeps alive the links which leave the manual.

The manual links to examples and to pages at the top of the repository. Each
such file or folder becomes a page of the site, under one last chapter. A link
to something that does not exist is left as it is, for the link check to find.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Chapter = dict[str, Any]

FOLDER = Path("repository")
TITLE = "From the repository"
CODE_OR_LINK = re.compile(
    r"^```.*?^```|\]\((?P<path>[^):#\s]+)(?P<anchor>#[^)\s]*)?\)",
    re.MULTILINE | re.DOTALL,
)
LANGUAGES = {".tf": "hcl", ".tfvars": "hcl", ".rs": "rust,noplayground"}


class Site:
    def __init__(self, root: Path, manual: Path) -> None:
        self.root = root
        self.manual = manual
        # What links lead to outside the manual, in the order in which it was found.
        self.outside: list[Path] = []

    def page_of(self, file: Path) -> Path:
        """Returns the path that a file or a folder has in the site."""
        if file.is_relative_to(self.manual):
            page = file.relative_to(self.manual)
        else:
            if file not in self.outside:
                self.outside.append(file)
            page = FOLDER / file.relative_to(self.root)
            if page.suffix != ".md":
                page = page.with_name(f"{page.name}.md")
        # mdBook renames these pages, but not the links to them.
        return page.with_name("index.md") if page.name == "README.md" else page

    def relink(self, text: str, file: Path) -> str:
        """Points the links in a file's text at the pages of the site."""

        def replace(found: re.Match[str]) -> str:
            target = (file.parent / (found["path"] or "")).resolve()
            if not found["path"] or not target.exists():
                return found[0]
            path = os.path.relpath(self.page_of(target), self.page_of(file).parent)
            return f"]({Path(path).as_posix()}{found['anchor'] or ''})"

        return CODE_OR_LINK.sub(replace, text)

    def text_of(self, path: Path) -> str:
        if path.suffix == ".md":
            return self.relink(path.read_text(encoding="utf-8"), path)
        title = f"# `{path.relative_to(self.root).as_posix()}`\n\n"
        if path.is_file():
            return title + listing(path)
        return title + "".join(
            f"## `{file.relative_to(path).as_posix()}`\n\n{listing(file)}"
            for file in files_in(path)
        )

    def last_chapter(self) -> Chapter:
        pages = []
        # A page that is added here may link to further files, so the list grows.
        for path in self.outside:
            name = path.relative_to(self.root).as_posix()
            pages.append(chapter(name, self.text_of(path), self.page_of(path)))
        pages.sort(key=lambda page: page["Chapter"]["name"])
        text = f"# {TITLE}\n\nThe manual links to these files.\n\n" + "".join(
            f"- [`{it['Chapter']['name']}`]({it['Chapter']['path']})\n" for it in pages
        )
        last = chapter(TITLE, text, FOLDER.with_suffix(".md"))
        last["Chapter"]["sub_items"] = pages
        return last


def files_in(folder: Path) -> Iterator[Path]:
    """Yields a folder's files, without the state and the plans that a run leaves."""
    for path in sorted(folder.iterdir()):
        if re.search(r"^\.terra|tfstate|tfplan|\.plan$", path.name):
            continue
        yield from files_in(path) if path.is_dir() else [path]


def listing(file: Path) -> str:
    language = LANGUAGES.get(file.suffix, file.suffix[1:] or "text")
    return f"`````{language}\n{file.read_text(encoding='utf-8').rstrip()}\n`````\n\n"


def chapter(name: str, text: str, page: Path) -> Chapter:
    fields = {"name": name, "content": text, "path": page.as_posix()}
    return {"Chapter": fields | {"sub_items": [], "parent_names": []}}


def chapters(items: list[Any]) -> Iterator[Chapter]:
    for item in items:
        if isinstance(item, dict) and "Chapter" in item:
            yield item["Chapter"]
            yield from chapters(item["Chapter"]["sub_items"])


def main() -> None:
    context, book = json.load(sys.stdin.buffer)
    root = Path(context["root"]).resolve()
    site = Site(root, root / context["config"]["book"].get("src", "src"))
    for page in chapters(book["items"]):
        page["content"] = site.relink(page["content"], site.manual / page["path"])
    book["items"] += ["Separator", site.last_chapter()]
    json.dump(book, sys.stdout)


# mdBook first asks whether a renderer is supported, and takes status 0 for yes.
if __name__ == "__main__" and sys.argv[1:2] != ["supports"]:
    main()
