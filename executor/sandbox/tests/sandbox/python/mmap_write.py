"""Modifies a file through `mmap`, which does not update its timestamps."""

import mmap

with open("notes/é.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
    mapped[:1] = mapped[:1].upper()
