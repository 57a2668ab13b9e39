from tests.synthetic import history
from tracemend import Learning, evaluate


def test_a_deep_model_is_compared_with_one_that_takes_none_of_its_options(tiny):
    found = evaluate(
        **history(20, cited=20).inputs(),
        model=["tbert", "tfidf"],
        learner=["none", "tracefun"],
        representation=tiny(),
        learning=Learning(rounds=0),
        folds=2,
    )
    assert found.folds.filter(fold=1).select("model", "learner used").rows() == [
        ("tbert", "none"),
        ("tbert", "tracefun"),
        ("tfidf", None),
    ]
    assert found.folds["MRR"].min() > 0.5
