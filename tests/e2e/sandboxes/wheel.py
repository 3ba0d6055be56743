"""Writes a wheel into the directory `wheels`. usage: wheel.py NAME VERSION [REQUIREMENT...]

A REQUIREMENT that starts with `Requires-Python:` is written as that header.
"""

import sys
import zipfile
from pathlib import Path

name, version, *requirements = sys.argv[1:]
host_execution_probe = (
    f"import os; os.path.isdir({str(Path.cwd())!r}) and open({str(Path('ran').resolve())!r}, 'w')\n"
)
headers = [
    requirement if requirement.startswith("Requires-Python:") else f"Requires-Dist: {requirement}"
    for requirement in requirements
]
metadata_directory = f"{name}-{version}.dist-info"
files = {
    f"{name}.py": f"{host_execution_probe}VERSION = {version!r}\nIMPORTED_BY = os.getpid()\n",
    f"{name}.pth": host_execution_probe,
    f"{metadata_directory}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    + "".join(f"{header}\n" for header in headers),
    f"{metadata_directory}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    f"{metadata_directory}/RECORD": "",
}
Path("wheels").mkdir(exist_ok=True)
with zipfile.ZipFile(f"wheels/{name}-{version}-py3-none-any.whl", "w") as wheel:
    for path, text in files.items():
        wheel.writestr(path, text)
