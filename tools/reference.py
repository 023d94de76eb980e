"""Print the C API reference as Markdown, from the public headers and their comments."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "runtime" / "include"
SCAFFOLDING = re.compile(
    r"^#ifdef __cplusplus\n.*\n#endif\n|^#(ifndef|include|endif).*\n|^#define \w+_H\n", re.MULTILINE
)
# A comment that starts a line, and the declarations up to the next one.
ENTRY = re.compile(r"^/\*(.*?)\*/\n(.*?)(?=^/\*|\Z)", re.MULTILINE | re.DOTALL)


def prose(comment):
    """A comment's text. Indented lines are examples or lists, and stay as they are."""
    comment = re.sub(r"\s+Include(\s|\*)+<shale\.h>,[^.]*\.", "", comment)
    lines = [re.sub(r"^ \*? ?", "", line).rstrip() for line in comment.splitlines()]
    text = ""
    for before, line in zip(["", *lines], lines, strict=False):
        if line.startswith(" ") != before.startswith(" ") and before and line:
            text += "\n"
        if line.startswith(" "):
            text += f"    {line}\n"
        else:
            text += re.sub(r"(`[^`]*`)|([*<])", lambda m: m[1] or "\\" + m[2], line) + "\n"
    return text.strip("\n")


def blocks(path):
    yield f"## {path.name}"
    for comment, code in ENTRY.findall(SCAFFOLDING.sub("", path.read_text())):
        title = re.fullmatch(r" ---- (.*) ---- ", comment)
        yield f"### {title[1]}" if title else prose(comment)
        if code.strip():
            yield f"```c\n{code.strip()}\n```"


def main():
    names = re.findall(r'#include "(.*)"', (INCLUDE / "shale.h").read_text())
    paths = [*(INCLUDE / name for name in names), ROOT / "launcher" / "mlir" / "shale-mlir.h"]
    print("# C API reference\n")
    print("`make reference` writes this page from the headers. `<shale.h>` includes all of them")
    print("but `<shale-mlir.h>`. Each comment stands above the declarations that it describes.\n")
    print(" · ".join(f"[{path.name}](#{path.name.replace('.', '')})" for path in paths))
    for path in paths:
        print("", *blocks(path), sep="\n\n")


if __name__ == "__main__":
    main()
