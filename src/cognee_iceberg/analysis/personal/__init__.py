"""Which columns hold personal data, from what is declared and else from names, types and docs."""

from cognee_iceberg.analysis.personal.flags import (
    flag_personal_data,
    personal_data_facts,
    stray_declarations,
)

__all__ = ["flag_personal_data", "personal_data_facts", "stray_declarations"]
