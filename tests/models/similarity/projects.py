"""Small projects, in memory and on disk."""

from pathlib import Path

import numpy as np

from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project

REQUIREMENTS = {
    "cart.txt": "The shopper adds products to the cart, and the cart shows the total price.",
    "login.txt": "A user logs in with a password. Wrong passwords lock the account.",
    "mail.txt": "The system sends an invoice by email to the recipient.",
}
CODE = {
    "cart.py": "class Cart:\n    def add_product(self, product):\n        self.totalPrice += 1\n",
    "login.py": "def check_password(user, password):\n    lock_account(user)\n",
    "mail.py": "def send_invoice(invoice, recipient):\n    email(recipient, invoice)\n",
}


def write(folder: str, files: dict[str, str]) -> str:
    Path(folder).mkdir(exist_ok=True)
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")
    return folder


def shop() -> dict[str, str]:
    return {"sources": write("docs", REQUIREMENTS), "targets": write("src", CODE)}


def project_of(sources: list[str], targets: list[str]) -> Project:
    sides = (
        Artifacts.from_columns(
            {
                "id": [f"{n:03}" for n in range(len(texts))],
                "kind": ["document"] * len(texts),
                "body": texts,
            }
        )
        for texts in (sources, targets)
    )
    return Project(*sides, Pairs.empty(), np.zeros(len(targets), bool))


def random_texts(count: int, seed: int, words: int = 150) -> list[str]:
    """Made-up words that stem to themselves, some much commoner than others."""
    rng, letters = np.random.default_rng(seed), "bcdfgkmp"
    vocabulary = [f"z{a}{b}{c}x" for a in letters for b in letters for c in letters][:words]
    odds = 1 / np.arange(5, words + 5)
    return [
        " ".join(rng.choice(vocabulary, rng.integers(2, 30), p=odds / odds.sum()))
        for _ in range(count)
    ]


def all_scores(scorer, project: Project) -> np.ndarray:
    sources, targets = np.arange(len(project.sources)), np.arange(len(project.targets))
    return scorer.score(Pairs.grid(sources, targets)).reshape(len(sources), len(targets))
