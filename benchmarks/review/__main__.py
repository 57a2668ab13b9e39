"""Simulate a person at the review page, who answers from the answer sets."""

import os
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does

from benchmarks.clones import make_parser
from benchmarks.review import person

parser = make_parser(__doc__)
parser.add_argument("--held-out", type=Path, required=True, help="the models without-SET")
parser.add_argument("--only", choices=["recall", "teaching"])
parser.add_argument("--sets", nargs="+", choices=person.NAMES, default=person.NAMES)
options = parser.parse_args()

if options.only in (None, "recall"):
    person.report_recall(options.clones, options.held_out, options.sets)
if options.only in (None, "teaching"):
    person.report_queue_orders(options.clones, options.held_out, options.sets)
