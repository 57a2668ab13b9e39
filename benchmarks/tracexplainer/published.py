"""The figures of Palacio et al. for the public sets, as printed, with their slips."""

from typing import NamedTuple


class Experiment(NamedTuple):
    name: str  # of the set
    tokens: str
    corpus: str  # code, or wikipedia for both


SCM, WMD, COS, EUC = TECHNIQUES = ("soft-cosine", "wmd", "doc2vec-cosine", "doc2vec-euclidean")
LOSS, NOISE = "loss_pooled_minus_source", "noise_pooled_minus_target"
MEANS = (
    *TECHNIQUES,
    "h_source",
    "h_target",
    NOISE,
    LOSS,
    "mi_pooled",
    "msi_entropy",
    "msi_extropy",
)

# What each table's columns hold.
COLUMNS = {
    "III": [(t, area) for t in (WMD, SCM, COS, EUC) for area in ("pr_trapezoid", "roc_area")],
    "IV": [(measure, "all") for measure in MEANS],
    "V": [(measure, group) for measure in MEANS for group in ("links", "non-links")],
    "VI": [(t, measure) for measure in ("mi_pooled", LOSS, NOISE) for t in (WMD, COS)]
    + [(t, "msi_entropy") for t in (WMD, SCM, COS, EUC)],
}
EXPERIMENTS = [
    Experiment("libest", "conventional", "code"),
    Experiment("libest", "bpe-8k", "code"),
    Experiment("libest", "bpe-32k", "code"),
    Experiment("libest", "conventional", "wikipedia"),
    *(
        Experiment(name, "conventional", "code")
        for name in ("albergate", "ebt", "etour", "itrust", "smos")
    ),
]
# A line for each experiment.
_TABLES = {
    "III": """
        .42 .60 .38 .57 .33 .51 .28 .42
        .35 .54 .34 .53 .35 .53 .37 .56
        .34 .53 .30 .49 .31 .49 .32 .50
        .59 .41 .56 .38 .40 .59 .31 .46
        .08 .58 .15 .77 .09 .53 .05 .49
        .20 .81 .14 .79 .18 .73 .04 .44
        .23 .75 .24 .74 .15 .72 .04 .46
        .06 .76 .06 .79 .03 .73 .00 .24
        .20 .57 .21 .60 .17 .54 .12 .41
    """,
    "IV": """
        .28 .49 .17 .01 5.54 7.77 .18 2.40 5.37 3.82 1.37
        .42 .51 .00 .98 6.58 7.33 .12 0.86 6.46 5.77 1.42
        .37 .49 .00 .98 6.54 7.47 .14 1.07 6.40 5.42 1.42
        .23 .49 .26 .01 5.54 7.77 .18 2.40 5.37 2.82 1.37
        .07 .45 .22 .02 6.62 6.18 .91 0.47 5.70 2.81 1.27
        .10 .45 .10 .03 2.97 4.73 .25 2.01 2.72 0.61 0.50
        .16 .46 .07 .02 5.23 5.77 .53 1.07 4.70 2.10 1.02
        .14 .46 .09 .02 3.93 5.56 .33 1.96 3.60 1.33 0.85
        .05 .45 .13 .02 5.09 5.70 .55 1.16 4.54 1.44 1.02
    """,
    "V": """
        .30 .27 .49 .48 .17 .17 .01 .01 5.70 0.00 7.73 7.78 .19 .17 2.22 2.48 5.51 5.30 3.95 3.76
        1.37 1.37
        .43 .42 .51 .51 .00 .00 .98 .98 6.80 6.48 7.31 7.33 .13 .11 0.64 0.97 6.67 6.37 5.94 6.68
        1.42 1.42
        .37 .37 .49 .49 .00 .00 .98 .98 6.71 6.46 7.44 7.49 .15 .13 0.88 1.16 6.56 6.33 5.58 5.35
        1.42 1.41
        .25 .23 .49 .48 .28 .26 .01 .01 5.70 5.47 7.73 7.78 .19 .17 2.22 2.48 5.51 5.30 3.95 3.76
        1.37 1.37
        .11 .07 .46 .45 .23 .22 .02 .02 6.70 6.61 6.19 6.18 .93 .91 0.42 0.48 5.77 5.70 3.07 2.80
        1.30 1.27
        .20 .09 .47 .45 .16 .10 .03 .03 2.94 2.97 5.11 4.71 .15 .26 2.32 2.00 2.78 2.71 1.20 0.56
        0.90 0.46
        .24 .15 .47 .46 .11 .07 .02 .02 5.28 5.22 5.79 5.76 .49 .53 1.00 1.07 4.79 4.69 2.48 2.08
        1.22 1.13
        .28 .14 .48 .46 .15 .09 .01 .02 4.07 3.92 6.28 5.55 .12 .33 2.33 1.95 3.95 3.60 2.51 1.32
        1.21 0.85
        .06 .05 .45 .45 .13 .13 .02 .02 5.08 5.09 5.82 5.67 .45 .57 1.19 1.15 4.63 4.52 1.62 1.41
        1.10 1.00
    """,
    "VI": """
        .44  .28 -.16 -.13  .12  .14 .69 .33 .41 -.19
        .62  .02 -.52 -.03  .59  .01 .71 .67 .01  .05
        .66  .02 -.53  .01  .62  .00 .75 .52 .03 -.05
        .47  .15 -.20 -.10  .17  .06 .71 .40 .46 -.12
        .25  .35  .43  .41 -.20 -.37 .56 .45 .59 -.72
        .36 -.04 -.04 -.19 -.14  .05 .26 .22 .21 -.29
        .39  .25  .07  .05 -.23 -.13 .59 .45 .44 -.56
        .54  .13 -.32 -.12  .13 -.01 .61 .44 .30 -.44
        .19 -.09 -.39  .14  .31  .20 .40 .48 .20 -.28
    """,
}


def published_row(table: str, experiment: Experiment) -> list[float] | None:
    if experiment not in EXPERIMENTS:
        return None
    width, row = len(COLUMNS[table]), EXPERIMENTS.index(experiment)
    return [float(figure) for figure in _TABLES[table].split()[row * width : (row + 1) * width]]
