"""How much of an operand's values the result of an SQL operation still holds.

A function that is not known here is taken to hold them, so that personal data is never lost.
"""

import re
from functools import lru_cache

from sqlglot import exp

from cognee_iceberg.model.edges import Derivation
from cognee_iceberg.words import vocabulary

# Names are in lower case without underscores, which is how sqlglot keys the nodes that it knows.
_HASH = re.compile(
    r"""(?:hmac)?(?:md5|sha\d*)(?:digest|hex|binary|hash|number\w+)? | hmac | digest | crc32c?
      | (?:standard|ora|xx|city|sip|fnv|murmur|spooky)?hash(?:v2)?\d*(?:bytes|code|agg)?
      | murmur\d* | farmfingerprint | checksum | maskhash | (?:aes|try)?encrypt(?:raw)?""",
    re.VERBOSE,
)
_SUMMARIES = vocabulary(
    """count countif sum trysum avg tryavg mean geometricmean stddev stddevpop stddevsamp std
    variance variancepop corr covarpop covarsamp skewness kurtosis regravgx regravgy regrcount
    regrintercept regrr2 regrslope regrsxx regrsxy regrsyy arraysum approxdistinct approxset hll
    hllsketchagg ndv logicaland logicalor every grouping groupingid rank denserank percentrank
    cumedist ntile length bitlength bytelength octetlength arraysize mapsize cardinality typeof
    jsontype jsonsize jsonarraylength strposition findinset arrayposition regexpcount regexpinstr
    levenshtein jarowinklersimilarity hammingdistance
    and or xor not contains startswith endswith equalnull isnan isinf isnull isnotnull luhncheck
    regexplike regexpilike regexpfullmatch arraycontains arraysoverlap mapcontainskey jsonexists"""
)
_CHOOSERS = {
    "if": ("this",),
    "case": ("this",),
    "nvl2": ("this",),
    "nullif": ("expression",),
    "filter": ("expression",),
    "argmax": ("expression",),
    "argmin": ("expression",),
    "window": ("partition_by", "order", "spec"),
}
"""The operands that only choose or order the values of the others."""
_PICK_FROM_THEIR_ORDER = ("percentilecont", "percentiledisc", "mode")


def passed_on(node: exp.Expr, operand: exp.Expr) -> Derivation:
    """How `node` comes from one of its operands. Never `copy`, since something is computed."""
    name = _name(node)
    if isinstance(node, exp.Predicate) or _only_chooses(node, name, operand):
        return "aggregate"
    return _of_function(name)


def _name(node: exp.Expr) -> str:
    unknown = isinstance(node, exp.Anonymous | exp.AnonymousAggFunc)
    return node.name.lower().replace("_", "") if unknown else node.key


@lru_cache(maxsize=1024)
def _of_function(name: str) -> Derivation:
    if name in _SUMMARIES:
        return "aggregate"
    return "hash" if _HASH.fullmatch(name) else "expression"


def _only_chooses(node: exp.Expr, name: str, operand: exp.Expr) -> bool:
    if operand.parent is not node:  # The definition of a named window.
        return True
    if isinstance(node, exp.Order) and operand.arg_key == "expressions":
        call = node.parent.this if isinstance(node.parent, exp.WithinGroup) else node
        return _name(call) not in _PICK_FROM_THEIR_ORDER
    if isinstance(node, exp.DecodeCase):  # `decode(tested, match, result, ..., default)`
        at = operand.index or 0
        return at == 0 or (at % 2 == 1 and at + 1 < len(node.expressions))
    return operand.arg_key in _CHOOSERS.get(node.key, ())
