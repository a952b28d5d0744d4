"""The linker's dictionary, from SCOWL: ``python -m geosdk_exporters.linker.dictionary /usr/share/dict/scowl``."""

import lzma
import sys
from pathlib import Path

from geosdk.knowledge.names import name_key
from geosdk.reason.linking.words import DICTIONARY_FILE

# SCOWL's larger sizes add words so rare that a place is the likelier reading: "berlin" is a carriage.
MAX_SIZE = 55
LISTS = ("english-words", "american-words", "british-words", "variant_1-words", "english-contractions")


def lower_case_words(scowl: Path) -> list[str]:
    files = [file for file in scowl.iterdir() if file.stem in LISTS and int(file.suffix[1:]) <= MAX_SIZE]
    words = (word for file in files for word in file.read_text(encoding="utf-8").split())
    return sorted({name_key(word) for word in words if word.islower() and not word.endswith("'s")})


if __name__ == "__main__":
    DICTIONARY_FILE.write_bytes(lzma.compress("\n".join(lower_case_words(Path(sys.argv[1]))).encode()))
