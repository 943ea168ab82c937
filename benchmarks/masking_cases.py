"""The model-labelled secrets and look-alikes in masking_set/, one on each line.

`⏎` is a line end, and `«…»` marks the secret. `‹x32›` stands for 32 random characters of an alphabet
below and `‹u›` for a UUID, so that the repository holds nothing in the shape of a real key.
"""

import hashlib
import random
import re
import string
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Half = Literal["tuning", "reporting"]
_FOLDER = Path(__file__).with_name("masking_set")
_SEED = "masking-1"
_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "d": string.digits,
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + "234567",
    "x": "0123456789abcdef",
    "X": "0123456789ABCDEF",
}


@dataclass(frozen=True)
class Case:
    text: str
    secret: str | None

    def is_right(self, masked: str) -> bool:
        """A look-alike is unchanged. Of a secret, no four characters in a row are left that only it held."""
        if self.secret is None:
            return masked == self.text
        around = self.text.replace(self.secret, "\0")
        pieces = (self.secret[at : at + 4] for at in range(len(self.secret) - 3))
        return not any(piece in masked and piece not in around + "[masked]" for piece in pieces)


def cases(name: Literal["secrets", "harmless"], half: Half) -> list[Case]:
    lines = (_FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    lines.sort(key=lambda line: hashlib.sha256(f"{_SEED}{line}".encode()).digest())
    middle = len(lines) // 2
    return [_case(line) for line in (lines[:middle] if half == "tuning" else lines[middle:])]


def _case(line: str) -> Case:
    chance = random.Random(_SEED + line)

    def filled(slot: re.Match[str]) -> str:
        if slot[1] == "u":
            return str(uuid.UUID(int=chance.getrandbits(128), version=4))
        return "".join(chance.choices(_ALPHABETS[slot[1]], k=int(slot[2])))

    text = re.sub(r"‹(\w)(\d*)›", filled, line).replace("⏎", "\n")
    secret = re.search("«(.*)»", text)
    return Case(re.sub("[«»]", "", text), secret[1] if secret else None)
