"""Synthetic projects whose true links are known."""

import csv
import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "shop"
START = datetime(2024, 1, 1, 9, tzinfo=UTC)


def vocabulary(rng, size):
    syllables = [c + v for c in "bdfgklmnprtvz" for v in "aou"]
    return sorted({"".join(rng.choices(syllables, k=3)) for _ in range(size)})


def write_jsonl(path, records):
    Path(path).write_text("".join(json.dumps(record, default=str) + "\n" for record in records))
    return path


def write_links(path, links):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target"), *sorted(links)])
    return path


def pairs(rows):
    return set(zip(rows["source"], rows["target"], strict=True))


def with_status(rows, status):
    return rows.filter(rows["status"] == status)


@dataclass
class History:
    issues: list
    commits: list
    links: set

    def inputs(self):
        return {
            "issues": write_jsonl("issues.jsonl", self.issues),
            "commits": write_jsonl("commits.jsonl", self.commits),
        }


def history(size=60, cited=0, seed=0):
    """Each issue is fixed by one commit, of which the first `cited` say so. As many are noise."""
    rng = random.Random(seed)
    words, made = vocabulary(rng, 600), History([], [], set())
    for number in range(1, size + 1):
        topic, person = rng.sample(words, 8), f"dev-{rng.choice('abcd')}"
        opened = START + timedelta(days=number, minutes=rng.randrange(600))
        fixed = opened + timedelta(hours=rng.randrange(2, 200))
        made.issues.append(
            {
                "id": f"SHOP-{number}",
                "title": " ".join(topic[:4]),
                "body": " ".join(topic + rng.sample(words, 10)),
                "created": opened,
                "closed": fixed + timedelta(minutes=rng.randrange(1, 90)),
                "assignee": person,
                "resolution": "Fixed",
            }
        )
        key = f"SHOP-{number} " if number <= cited else ""
        fix = _commit(rng, key + " ".join(topic[2:6]), topic[4:], fixed, person)
        noise = rng.sample(words, 8)
        later = opened + timedelta(hours=rng.randrange(200))
        made.commits += [fix, _commit(rng, " ".join(noise[:4]), noise[4:], later, "dev-e")]
        made.links.add((f"SHOP-{number}", fix["sha"]))
    return made


def _commit(rng, message, changed, when, author):
    return {
        "sha": f"{rng.getrandbits(160):040x}",
        "message": message,
        "date": when,
        "author": author,
        "files": [f"src/{changed[0]}.py"],
        "diff": "+" + " ".join(changed),
    }


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return folder


def pump():
    """Write four requirements and their code, and return the input options."""
    Path("requirements.csv").write_text(
        "id,text\n"
        "REQ-1,The pump shall stop and close its valve when the reservoir is empty.\n"
        "REQ-2,The pump shall start by spinning up its motor.\n"
        "REQ-3,A buzzer shall sound at the chosen volume.\n"
        "REQ-4,The maximum pressure shall be four bar.\n"
    )
    files = {
        "pump.py": "class Pump:\n    rate = 3\n\n"
        "    def start(self):\n        self.motor.spin_up()\n\n"
        "    def stop(self):\n        if self.reservoir.is_empty:\n"
        "            self.valve.close()\n",
        "alarm.py": "def sound_buzzer(volume):\n    speaker.play(volume)\n\n\n"
        "def blink_lamp():\n    lamp.toggle()\n",
        "clock.py": "def tick(seconds):\n    return seconds + 1\n",
        "limits.txt": "maximum pressure: four bar\n",
    }
    return {"sources": "requirements.csv", "targets": write_files("src", files)}
