"""What each tracker calls its fields. A new tracker, language or spelling is added here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tracemend.readers.records import INSPECT_COLUMNS
from tracemend.readers.table_parsing import Layout, normalize_header


def _spellings(**columns: str) -> dict[str, list[str]]:
    return {column: names.split(", ") for column, names in columns.items()}


# In any sheet. The best spelling comes first: where an export has a key or a number, its `id` is
# a database row that nobody cites.
_COMMON_SPELLINGS = INSPECT_COLUMNS | _spellings(
    id="issue key, work item key, key, number, iid, id, issue id, issue number, bug id, "
    "ticket id, ticket, issue #, ticket #, bug #, #",
    title="title, summary, subject",
    body="body, description, text",
    steps="repro steps, steps to reproduce",
    created="created, created at, created at (utc), created date, opened, created on, "
    "date created, creation date, opened at",
    updated="updated, updated at, updated at (utc), updated on",
    closed="closed at, closed at (utc), closed date, resolved at, resolution date, closed, "
    "resolved, closed on, date closed, resolved date, resolved on, completed at, completed date, "
    "completed on, date completed, date done",
    author="reporter, author, user, creator, created by, user login, author login",
    assignee="assignee, assigned to, assignees, assignee login",
    type="type, issue type, work item type, work type, tracker",
    resolution="resolution, state reason",
    status="status, state",
    url="html url, web url, url",
    versions="fix versions, fix version/s, fix version, milestone, target version, versions",
    comments="comments, comment",
    labels="labels, tags",
    priority="priority",
    components="components, component/s, component",
    attributes="attributes",
    pull_request="pull request, is pull request",
    commits="commits",
    branch="head ref name, head ref, source branch, branch",
    merged="merged at, merged at (utc), merged",
    canceled="canceled at",
    approvers="approvers",
    approver_usernames="approver usernames",
    approver_names="approver names",
    author_username="author username",
    cites="cites",
)
_LIST_COLUMNS = ("versions", "comments", "labels", "components")


@dataclass(frozen=True)
class TrackerDialect:
    """How one tracker, in one language, names the columns of its export."""

    name: str
    telltale_headers: str  # headers that only this tracker writes
    own_spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # tried first
    excluded_spellings: Sequence[str] = ()  # common spellings by which it means something else
    repeatable: Sequence[str] = _LIST_COLUMNS  # columns whose header may come several times
    html_columns: Sequence[str] = ()

    def layout(self) -> Layout:
        spellings = {
            column: [
                *self.own_spellings.get(column, ()),
                *(n for n in names if n not in self.excluded_spellings),
            ]
            for column, names in _COMMON_SPELLINGS.items()
        }
        return Layout(spellings, required=["id", "title"], repeatable=self.repeatable)


def _jira_csv(headers: str) -> TrackerDialect:
    """Build a dialect from headers in the order of `columns`, with `|` between alternatives."""
    columns = (
        *("id", "title", "body", "created", "updated", "closed", "author", "assignee", "type"),
        *("resolution", "status", "versions", "comments", "labels", "priority", "components"),
    )
    own = {c: names.split("|") for c, names in zip(columns, headers.split(", "), strict=True)}
    return TrackerDialect("Jira", telltale_headers=", ".join(own["id"]), own_spellings=own)


_JIRA_LANGUAGES = (
    "clave de incidencia|clave de la incidencia|clave de actividad|clave, resumen, descripción, "
    "creada|creado, actualizada, resuelta|resuelto, informador, persona asignada|responsable, "
    "tipo de incidencia|tipo de actividad, resolución, estado, "
    "versiones corregidas|versión(es) correctora(s), comentario|comentar, etiquetas, prioridad, "
    "componentes|componente(s)",
    "chave da item|chave do item|chave da pendência|chave do problema|chave, resumo, descrição, "
    "criado, atualizado(a)|atualizado, resolvido, relator, responsável, "
    "tipo de item|tipo de pendência, resolução, status, versões corrigidas, comentar|comentário, "
    "categorias|rótulos, prioridade, componentes",
    "clé de ticket|clé du ticket|clé de la demande|clé, résumé, description, création, "
    "mise à jour, résolu|résolue, rapporteur, personne assignée|responsable, "
    "type de ticket|type de demande, résolution, état, versions corrigées|version(s) corrigée(s), "
    "commentaire, étiquettes, priorité, composants",
    "vorgangsschlüssel|schlüssel, zusammenfassung, beschreibung, erstellt, aktualisiert, "
    "erledigt|gelöst, autor, zugewiesene person|bearbeiter, vorgangstyp, lösung, status, "
    "lösungsversionen|lösungsversion(en), kommentar|kommentieren, stichwörter, priorität, "
    "komponenten|komponente(n)",
    "klucz zgłoszenia|klucz, podsumowanie, opis, utworzono|utworzone, zaktualizowano, rozwiązane, "
    "osoba zgłaszająca, osoba przypisana, typ zgłoszenia, rozwiązanie, status, "
    "wersje z poprawką, komentarz, etykiety, priorytet, komponenty",
    "chiave ticket|chiave del ticket|chiave segnalazione|chiave, riepilogo|sommario, descrizione, "
    "creato|creati, aggiornato, risolto|risolti, richiedente|segnalatore, assegnatario, "
    "tipo ticket|tipo di ticket, risoluzione, stato, versioni di correzione, commento, etichette, "
    "priorità, componenti",
    "issuecode|issuesleutel|sleutel, samenvatting, beschrijving|omschrijving, aangemaakt, "
    "bijgewerkt, opgelost, melder, uitvoerder|toegewezen persoon, issuetype, oplossing, status, "
    "oplosversies, opmerking, labels, prioriteit, componenten",
    "ключ задачи|ключ проблемы|ключ запроса|ключ, резюме|тема|сводка, описание, "
    "создано|дата создания, обновлено, дата решения|решено, автор, исполнитель, "
    "тип задачи|тип запроса, решение, статус, версии исправления|исправить в версиях, "
    "комментарий|комментировать, метки, приоритет, компоненты",
    "課題キー|キー, 要約, 説明, 作成日, 更新日, 解決日|解決済み, 報告者, 担当者, 課題タイプ, "
    "解決状況, ステータス, 修正バージョン, コメント, ラベル, 優先度, コンポーネント",
    "问题关键字|事务密钥|关键字, 概要|摘要, 描述, 创建日期|已创建, 已更新, 已解决, 报告人, 经办人, "
    "问题类型|事务类型, 解决结果|解决方案, 状态, 修复的版本|修复版本, 评论|备注, 标签, 优先级, "
    "模块|组件",
    "이슈 키|업무 항목 키|키, 요약, 설명, 만듦|생성일, 업데이트|변경일, 해결됨|해결일, 보고자, "
    "담당자, 이슈 유형, 해결|해결책, 상태, 수정 버전, 댓글, 레이블, 우선 순위, 컴포넌트",
)

# Its `versions` are the affected ones. In XML, `title` has the key before the summary.
JIRA_REST = TrackerDialect("Jira", "", excluded_spellings=["versions"])
JIRA_XML = TrackerDialect(
    "Jira",
    telltale_headers="",
    own_spellings=_spellings(title="summary", url="link"),
    html_columns=("body", "comments"),
)
BUGZILLA = TrackerDialect(
    "Bugzilla",
    telltale_headers="bug id, short desc, creation time, last change time, assigned to detail",
    own_spellings=_spellings(
        title="short desc, short short desc",
        created="creation time, creation ts, opendate",
        updated="last change time, delta ts, changeddate, changed",
        closed="cf last resolved, last resolved",
        status="bug status",
        type="bug type",
        versions="target milestone",
        labels="keywords",
    ),
    excluded_spellings=["url"],  # of the page on which the bug shows
)
GITLAB = TrackerDialect(
    "GitLab",
    telltale_headers="iid, mr iid, created at (utc), author username",
    own_spellings=_spellings(id="mr iid, mr id", type="issue type"),
)
_GENERIC = TrackerDialect("", "")
_DIALECTS = (
    TrackerDialect("", "date only"),  # what `inspect` wrote
    TrackerDialect("Jira", "issue key, work item key"),
    *map(_jira_csv, _JIRA_LANGUAGES),
    TrackerDialect(
        "Azure DevOps",
        telltale_headers="work item type, iteration path, area path, system title",
        own_spellings=_spellings(
            title="system title",
            body="system description",
            steps="microsoft vsts tcm repro steps",
            created="system created date",
            updated="changed date, system changed date",
            closed="microsoft vsts common closed date",
            author="system created by",
            assignee="system assigned to",
            type="system work item type",
            resolution="resolved reason",
            status="system state",
        ),
        repeatable=(*_LIST_COLUMNS, "title"),  # a tree of items has Title 1, Title 2 and so on
        html_columns=("body", "steps"),
    ),
    BUGZILLA,
    GITLAB,
    TrackerDialect(
        "Linear",
        telltale_headers="cycle number, triaged, canceled, canceled at",
        own_spellings=_spellings(id="identifier", closed="completed", canceled="canceled"),
    ),
    TrackerDialect("GitHub", "html url, state reason, head ref name, author association"),
)

# What trackers write in place of an assignee.
UNASSIGNED = (
    r"(?i)^(?:unassigned|nobody(?:@.*|;.*)?|sin asignar|não atribuíd[oa]|non (?:attribué|assigné)e?"
    r"|nicht zugewiesen|nieprzypisan[eoy]|non assegnat[oa]|niet toegewezen|не назначено?"
    r"|未割り当て|未分配|할당되지 않음)$"
)
# What they write in place of a resolution or a milestone.
UNRESOLVED = (
    r"(?i)^(?:-+|unresolved|sin resolver|não resolvid[oa]|non résolue?|nicht erledigt|ungelöst"
    r"|nierozwiązan[eoy]|non risolt[oa]|niet opgelost|не реш[её]но?|нет решения"
    r"|未解決|未解决|미해결)$"
)


def detect_dialect(headers: Sequence[str]) -> TrackerDialect:
    """Return the first dialect that has a telltale header among these, or a generic one."""
    found = set(map(normalize_header, headers))
    return next(
        (dialect for dialect, telltale in _TELLTALE_HEADERS if not telltale.isdisjoint(found)),
        _GENERIC,
    )


_TELLTALE_HEADERS = [
    (dialect, set(map(normalize_header, dialect.telltale_headers.split(", "))))
    for dialect in _DIALECTS
]
