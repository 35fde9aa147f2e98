"""What Cognee gives an agent for a question, and which tables that holds."""

import re

SEARCHES = ("GRAPH_COMPLETION", "recall()")

# A table counts only with its own card: not with further columns, nor as a name on another's.
_CARD = re.compile(r"^(?:## )?Iceberg (?:table|view) (.+) in catalog \w+\n(?!__node)", re.MULTILINE)


async def context(search: str, question: str, dataset: str) -> str:
    import cognee

    options = {"datasets": [dataset], "only_context": True}
    if search == "recall()":
        return "\n".join(each.text for each in await cognee.recall(question, **options))
    [found] = await cognee.search(question, cognee.SearchType.GRAPH_COMPLETION, **options)
    return found["search_result"]


def cards(context: str) -> list[str]:
    return _CARD.findall(context)
