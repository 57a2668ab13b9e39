"""How an issue ended, in the words of Jira, GitHub, GitLab, Bugzilla or Azure DevOps.

The patterns see only the letters of a resolution, in lower case. Jira writes its own in the
language of whoever exports them, and `read/trackers/columns.py` knows the same languages.
"""

import polars as pl

_FIXED = (
    "fixed|done|completed?|implemented|resolved|delivered|merged|closed|verified",
    "fixedandverified|released|shipped|currentrelease|nextrelease|errata|rawhide",
    "list[oa]|hech[oa]|(?:finaliz|termin|complet|solucion|arregl|cerr)ad[oa]|corregid[oa]|resuelt[oa]",
    "(?:itens)?conclu[íi]d[oa]s?|feit[oa]|pront[oa]|corrigid[oa]|resolvid[oa]|fechad[oa]",
    "(?:terminé|corrigé|résolu|fermé|fini|fait)e?",
    "fertig|erledigt|behoben|gelöst|geschlossen|abgeschlossen",
    "gotowe|zrobione|naprawion[eoy]|rozwiązan[eoy]|zamknięt[eoy]|ukończon[eoy]",
    "fatto|(?:completat|risolt|corrett|chius)[oa]",
    "gereed|klaar|opgelost|voltooid|gesloten",
    "готово|сделано|(?:выполнен|исправлен|реш[её]н|закрыт).?",
    "完了|修正済み?|解決済み?|クローズ",
    "已?完成|已修复|已解决|已关闭",
    "완료됨?|수정됨|해결됨|닫힘|종료",
)
_DECLINED = (
    "wont|willnot|cantfix|invalid|(?:not|cant|unableto)repro|worksforme|incomplete|asdesigned",
    "bydesign|^not(?:an?(?:bug|problem|issue|defect|error)|our|planned|applicable|eclipse)",
    "declined|rejected|abandoned|obsolete|cancel|moreinfo|outofdate|^later|deferred|workaround",
    "insufficientdata|^(?:withdrawn|removed|cut|inactive|expired|eol|moved|remind|autoclosed)$",
    "^nose(?:hará|corregirá|solucionará|arreglará|vaa|puedereproducir)|rechazad|descartad|incomplet",
    "^não(?:será|vai|épossívelreproduzir)|rejeitad|recusad",
    "^neserapas|impossibleàreproduire|nonreproductible|rejeté|refusé|annulé|abandonné",
    "^wirdnicht|nichtreproduzier|abgelehnt|abgebrochen|verworfen|unvollständig",
    "^nie(?:do|będzie|zostanie|możnaodtworzyć)|odrzucon|anulowan|niekompletn",
    "^nonverrà|impossibileriprodurre|nonriproducibil|rifiutat|annullat",
    "^wordtniet|nietreproduce|afgewezen|geannuleerd|onvolledig",
    "^не(?:будет|воспроизв|уда[её]тсявоспроизв|можетбытьвоспроизв)|отклон[её]н|отмен[её]н",
    "対応しない|修正しない|再現(?:不可|でき|しない)|却下|キャンセル|不完全",
    "不予|不修复|不做|无法(?:重现|再现|复现)|拒绝|取消",
    "(?:수정|진행)(?:하지않|안함)|재현(?:불가|할수없)|거부|거절|취소",
)
_DUPLICATE = "dupli[ck]a|doublon|дубл|重複|重复|중복"


def _letters(words: pl.Expr) -> pl.Expr:
    return words.fill_null("").str.to_lowercase().str.replace_all(r"\P{L}", "")


# A status such as Removed tells as much as a resolution. Closed does not tell that it was fixed.
_ENDING = _letters(pl.coalesce("resolution", "status"))

IS_FIXED = _letters(pl.col("resolution")).str.contains(f"^(?:{'|'.join(_FIXED)})$")
IS_DECLINED = _ENDING.str.contains("|".join(_DECLINED))
IS_DUPLICATE = _ENDING.str.contains(_DUPLICATE)
