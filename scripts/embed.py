#!/usr/bin/env python3
"""Write the C source behind src/base/embedded.h: embed.py OUTPUT ROOT FILE..."""

import sys
from pathlib import Path


def main(output: str, root: str, *files: str) -> None:
    paths = sorted(
        Path(file).resolve().relative_to(Path(root).resolve()).as_posix() for file in files
    )
    lines = ['#include "base/embedded.h"']
    for number, path in enumerate(paths):
        data = ",".join(map(str, (Path(root) / path).read_bytes() + b"\0"))
        lines.append(f"static const unsigned char file{number}[] = {{{data}}};")
    lines.append("const struct embedded_file embedded_files[] = {")
    lines += [f'    {{"{path}", (const char *)file{number}}},' for number, path in enumerate(paths)]
    lines.append("    {NULL, NULL},\n};\n")
    Path(output).write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
