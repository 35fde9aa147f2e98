"""Chooses, for each column of one table, the likeliest key that it refers to."""

from collections.abc import Iterator

from cognee_iceberg.analysis.joins import clues
from cognee_iceberg.analysis.joins.clues import Candidate, JoinClue
from cognee_iceberg.analysis.joins.directory import Directory, Neighbourhood, traits
from cognee_iceberg.analysis.joins.naming import KeyColumn
from cognee_iceberg.analysis.joins.profile import Profile
from cognee_iceberg.model import Value
from cognee_iceberg.words import vocabulary

_SCRATCH = vocabulary(
    "raw staging stg landing bronze dev test tmp temp scratch sandbox backup archive old"
)


class Choice(Value, frozen=True):
    column: KeyColumn
    target: Candidate
    score: float
    contested: bool = False


def choose(source: Profile, nearby: Neighbourhood, catalog: Directory) -> list[Choice]:
    chosen = {}
    for column in source.fields:
        mention = source.mentions and source.mentions.get(column.name)
        is_role = column.stem and column.stem[-1] in clues.ROLE_ENDINGS
        is_key = column.marker and column.stem
        if not (mention or is_role or is_key or column.bare in nearby.bare_names):
            continue
        found: list[Candidate] = []
        if mention:
            found += clues.by_comment(source, column, mention, nearby, catalog)
        if is_key:
            found += clues.by_key_name(source, column, nearby)
        elif not column.marker:
            found += clues.by_bare_name(source, column, nearby)
        if is_role:
            found += clues.by_role(source, column, nearby)
        best = _best(source, column, found) if found else None
        if is_key and (not best or best.score < 0.65):
            far = _best(source, column, list(clues.across_namespaces(source, column, catalog)))
            if far and (not best or far.score > best.score):
                best = far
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
    score, best = max(scored, key=lambda pair: (pair[0], pair[1].table.substance))
    is_far = best.table.namespace != source.namespace
    # Far away, a small edge such as a declared key does not tell which system is meant.
    floor = score * (0.94 if is_far else 0.995)
    contested = any(
        other >= floor
        and rival.table is not best.table
        and (is_far or rival.table.substance * 2 > best.table.substance)
        for other, rival in scored
    )
    if contested:
        score *= 0.55 if is_far else 0.75
    return Choice(column, best, score, contested)


def _score(source: Profile, column: KeyColumn, candidate: Candidate) -> float:
    table, score = candidate.table, candidate.trust
    if table is source and candidate.column == column:
        return 0.0
    is_own_key = column is source.key and candidate.clue is not JoinClue.COMMENT
    if is_own_key and not _yields(source, column, candidate):
        return 0.0
    if column.family != candidate.column.family:
        score *= 0.8 if column.marker else 0.7
    if table.is_view:
        score *= 0.85
    if table.namespace != source.namespace:
        strange = traits(table.namespace) - traits(source.namespace)
        score *= 1.0 if _SCRATCH.isdisjoint(strange) else 0.75
    return score


def _yields(source: Profile, key: KeyColumn, candidate: Candidate) -> bool:
    """A table's own key refers to another table only if that has the better claim to its name."""
    table = candidate.table
    if source.ownership >= 0.9 and not source.is_view:
        return False
    if table.namespace != source.namespace:
        return source.ownership < 0.6 or source.is_view
    if "".join(table.noun) == "".join(key.stem):
        return True
    if candidate.column.spelling == key.spelling:
        return table.claim > source.claim
    return source.ownership < 0.6


def _composites(
    source: Profile, nearby: Neighbourhood, chosen: dict[str, Choice]
) -> Iterator[Choice]:
    """Joins on all columns of a composite key, unless each has a surer target of its own."""
    own = {column.spelling: column for column in source.fields}
    own_key = {column.spelling for column in source.declared}
    matches = [
        table
        for spelling in own
        for table in nearby.by_key_part.find(spelling)
        # Every table has an `id`, so having one proves nothing.
        if all(part.stem and part.spelling in own for part in table.declared)
        and table is not source
        and (
            len(table.declared) != len(own_key)
            or table.claim > source.claim
            or any(part.spelling not in own_key for part in table.declared)
        )
    ]
    if not matches:
        return
    table = max(matches, key=lambda match: match.claim)
    columns = [own[part.spelling] for part in table.declared]
    taken = [
        column.name in chosen
        and chosen[column.name].score > 0.6
        and chosen[column.name].target.table is not table
        for column in columns
    ]
    if all(taken) or not (table.key or any(column.marker for column in columns)):
        return
    for column, part, elsewhere in zip(columns, table.declared, taken, strict=True):
        if not elsewhere:
            score = 0.75 if table.key else 0.45
            yield Choice(column, Candidate(table, part, score, JoinClue.COMPOSITE), score)
