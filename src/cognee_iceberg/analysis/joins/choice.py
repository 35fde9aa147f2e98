"""Chooses, for each column of one table, the likeliest key that it refers to."""

from collections.abc import Iterator

from cognee_iceberg.analysis.joins import clues
from cognee_iceberg.analysis.joins.clues import Candidate, JoinClue
from cognee_iceberg.analysis.joins.directory import Directory, namespace_tokens
from cognee_iceberg.analysis.joins.naming import KeyColumn, Similarity
from cognee_iceberg.analysis.joins.neighbourhood import Neighbourhood
from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Value
from cognee_iceberg.words import vocabulary

_SCRATCH = vocabulary(
    "raw staging stg landing bronze dev test tmp temp scratch sandbox backup archive old"
)


_SEARCH_CATALOG_BELOW = 0.65
"""Other namespaces are searched only if the best local score is lower."""
_LOCAL_TIE, _REMOTE_TIE = 0.995, 0.94
"""The share of the best score at which a rival ties with it. Across namespaces a small lead, such
as a declared key, does not tell which system is meant."""
_COMPOSITE_SCORE, _COMPOSITE_WITHOUT_MAIN_KEY = 0.75, 0.45
_COMPOSITE_OVERRIDES_UP_TO = 0.6


class Penalty:
    """Multiplies a candidate's score."""

    OTHER_TYPE = 0.8
    OTHER_TYPE_WITHOUT_SUFFIX = 0.7
    VIEW = 0.85
    SCRATCH_NAMESPACE = 0.75
    LOCAL_TIE = 0.75
    REMOTE_TIE = 0.55


class Choice(Value, frozen=True):
    column: KeyColumn
    target: Candidate
    score: float
    contested: bool = False


def choose(source: Profile, nearby: Neighbourhood, catalog: Directory) -> list[Choice]:
    chosen, mentions, bare_names = {}, source.mentions, nearby.bare_names
    for column in source.fields:
        if column.name.startswith(("_dlt_", "_DLT_")):
            for target in clues.by_dlt_convention(source, column, nearby):
                chosen[column.name] = Choice(column, target, target.score)
            continue
        mention = mentions and mentions.get(column.name)
        is_role = column.stem and column.stem[-1] in clues.ROLE_ENDINGS
        is_key = column.suffix and column.stem
        if not (mention or is_role or is_key or column.bare in bare_names):
            continue
        found: list[Candidate] = []
        if mention:
            found += clues.by_comment(source, column, mention, nearby, catalog)
        if is_key:
            found += clues.by_key_name(source, column, nearby)
        elif not column.suffix:
            found += clues.by_bare_name(source, column, nearby)
        if is_role:
            found += clues.by_role(source, column, nearby)
        best = _best(source, column, found) if found else None
        if is_key and (not best or best.score < _SEARCH_CATALOG_BELOW):
            found = list(clues.across_namespaces(source, column, catalog))
            remote = _best(source, column, found) if found else None
            if remote and (not best or remote.score > best.score):
                best = remote
        if best:
            chosen[column.name] = best
    if nearby.by_key_part:
        chosen |= {choice.column.name: choice for choice in _composites(source, nearby, chosen)}
    return list(chosen.values())


def _best(source: Profile, column: KeyColumn, found: list[Candidate]) -> Choice | None:
    scored = [(score, c) for c in found if (score := _score(source, column, c))]
    if not scored:
        return None
    if len(scored) == 1:
        return Choice(column, scored[0][1], scored[0][0])
    score, best = max(scored, key=lambda pair: (pair[0], pair[1].table.attributes))
    is_remote = best.table.namespace != source.namespace
    floor = score * (_REMOTE_TIE if is_remote else _LOCAL_TIE)
    contested = any(
        other >= floor
        and rival.table is not best.table
        and (is_remote or rival.table.attributes * 2 > best.table.attributes)
        for other, rival in scored
    )
    if contested:
        score *= Penalty.REMOTE_TIE if is_remote else Penalty.LOCAL_TIE
    return Choice(column, best, score, contested)


def _score(source: Profile, column: KeyColumn, candidate: Candidate) -> float:
    table, score = candidate.table, candidate.score
    if table is source and candidate.column == column:
        return 0.0
    is_own_key = column is source.key and candidate.clue is not JoinClue.COMMENT
    if is_own_key and not _is_also_foreign(source, column, candidate):
        return 0.0
    if column.family != candidate.column.family:
        score *= Penalty.OTHER_TYPE if column.suffix else Penalty.OTHER_TYPE_WITHOUT_SUFFIX
    if table.is_view:
        score *= Penalty.VIEW
    if table.namespace != source.namespace:
        different = namespace_tokens(table.namespace) - namespace_tokens(source.namespace)
        score *= 1.0 if _SCRATCH.isdisjoint(different) else Penalty.SCRATCH_NAMESPACE
    return score


def _is_also_foreign(source: Profile, key: KeyColumn, candidate: Candidate) -> bool:
    """Whether a primary key is also a foreign key: its name fits the other table better."""
    table = candidate.table
    if source.ownership >= Similarity.ALIAS and not source.is_view:
        return False
    if table.namespace != source.namespace:
        return source.ownership < Similarity.ABBREVIATED_ENDING or source.is_view
    if "".join(table.entity) == "".join(key.stem):
        return True
    if candidate.column.normalized == key.normalized:
        return table.owner_rank > source.owner_rank
    return source.ownership < Similarity.ABBREVIATED_ENDING


def _composites(
    source: Profile, nearby: Neighbourhood, chosen: dict[str, Choice]
) -> Iterator[Choice]:
    """Joins on all columns of a composite key, unless each already has a better target."""
    own = {column.normalized: column for column in source.fields}
    own_key = {column.normalized for column in source.declared}
    matches = [
        table
        for normalized in own
        for table in nearby.by_key_part.get(normalized, ())
        # Every table has an `id`, so having one proves nothing.
        if all(part.stem and part.normalized in own for part in table.declared)
        and table is not source
        and (
            len(table.declared) != len(own_key)
            or table.owner_rank > source.owner_rank
            or any(part.normalized not in own_key for part in table.declared)
        )
    ]
    if not matches:
        return
    table = max(matches, key=lambda match: match.owner_rank)
    columns = [own[part.normalized] for part in table.declared]
    taken = [
        column.name in chosen
        and chosen[column.name].score > _COMPOSITE_OVERRIDES_UP_TO
        and chosen[column.name].target.table is not table
        for column in columns
    ]
    if all(taken) or not (table.key or any(column.suffix for column in columns)):
        return
    for column, part, elsewhere in zip(columns, table.declared, taken, strict=True):
        if not elsewhere:
            score = _COMPOSITE_SCORE if table.key else _COMPOSITE_WITHOUT_MAIN_KEY
            yield Choice(column, Candidate(table, part, score, JoinClue.COMPOSITE), score)
