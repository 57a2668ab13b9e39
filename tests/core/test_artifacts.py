import polars as pl
import pytest

from tracemend.core.artifacts import IS_DECLINED, IS_DUPLICATE, IS_FIXED

WORDS = {
    "fixed": "Fixed, completed, Fixed and verified, CURRENTRELEASE, Listo, Finalizada, "
    "Itens concluídos, Terminé, Fertig, Gotowe, Fatto, Gereed, Готово, 完了, 已完成, 완료",
    "declined": "Won\u2019t Do, WONTFIX, not_planned, Cannot Reproduce, Not A Problem, NOTABUG, "
    "INSUFFICIENT_DATA, Withdrawn, Removed, No se hará, Não será feito, Ne sera pas corrigé, "
    "Wird nicht behoben, Odrzucone, не будет выполнено, 対応しない, 无法重现, 재현 불가",
    "duplicate": "Duplicate, DUPLICATE, Duplicado, Doublon, Duplikat, Дубликат, 重複, 중복",
    None: "Open, reopened, Not assigned, Not approved, Reproduced, To reproduce, Not fixed, "
    "Listo para verificación, Tareas por hacer, Nicht erledigt, не решен, 未完了",
}


def classify(resolution, status=None):
    issue = pl.DataFrame(
        [(resolution, status)], dict.fromkeys(("resolution", "status"), pl.String), orient="row"
    )
    found = issue.select(fixed=IS_FIXED, declined=IS_DECLINED, duplicate=IS_DUPLICATE)
    return [column.name for column in found if column.item()]


@pytest.mark.parametrize("meaning", WORDS)
def test_each_trackers_words_in_each_language(meaning):
    words = WORDS[meaning].split(", ")
    assert {word: classify(word) for word in words} == {
        word: [meaning] if meaning else [] for word in words
    }


def test_a_status_can_tell_that_nothing_was_done_but_not_that_something_was():
    assert classify(None, "Removed") == ["declined"]
    assert classify(None, "closed") == classify(None) == []
    assert classify("Fixed", "Removed") == ["fixed"]
