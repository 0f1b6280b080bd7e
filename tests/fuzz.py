"""Seeded damage to a file, for parsers that must read it or refuse it and never crash."""

import random
import re

_WORDS = b'0 -1 1e308 1e-320 nan inf null true [] {} "" "x" [[1]] 99999999999999999999 , : \n \xff'


def mutations(content, count=150):
    """Tokens are replaced, dropped or swapped, and some of the files are cut short."""
    rng = random.Random(0)
    for _ in range(count):
        tokens = re.findall(rb"[\w.+-]+|[\s\S]", content)
        words = [n for n, token in enumerate(tokens) if token[-1:].isalnum()]
        for _ in range(rng.randint(1, 3)):
            place = rng.choice(words) if rng.random() < 0.8 else rng.randrange(len(tokens))
            tokens[place] = rng.choice([*_WORDS.split(b" "), b"", *rng.choices(tokens, k=6)])
        yield b"".join(tokens[: rng.randrange(len(tokens)) if rng.random() < 0.1 else None])
