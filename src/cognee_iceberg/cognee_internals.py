"""Everything that we use of Cognee beyond its public API. No other module imports these.

Importing this module imports Cognee, which takes seconds and reads its settings as it does.
tests/graph/test_seams.py states what we assume of each.
"""

from importlib import import_module
from typing import Any

from cognee.api.v1.serve.state import is_remote_mode
from cognee.base_config import get_base_config
from cognee.context_global_variables import set_database_global_context_variables
from cognee.infrastructure.databases.dataset_queue import dataset_queue
from cognee.infrastructure.databases.graph import get_graph_engine
from cognee.infrastructure.databases.graph.config import get_graph_context_config
from cognee.infrastructure.databases.graph.get_graph_engine import graph_engine_cache
from cognee.infrastructure.databases.graph.graph_db_interface import GraphDBInterface
from cognee.infrastructure.databases.provenance import EdgeIdentity, make_source_ref_key
from cognee.infrastructure.databases.provenance.markers import mark_graph_provenance_if_empty
from cognee.infrastructure.databases.relational import get_relational_config, get_relational_engine
from cognee.infrastructure.databases.vector import get_vector_engine_async
from cognee.infrastructure.databases.vector.config import get_vectordb_context_config
from cognee.infrastructure.databases.vector.embeddings import get_embedding_engine
from cognee.infrastructure.databases.vector.embeddings.input_limit import resolve_input_limit
from cognee.infrastructure.databases.vector.exceptions import CollectionNotFoundError
from cognee.infrastructure.databases.vector.lancedb.LanceDBAdapter import IndexSchema
from cognee.infrastructure.databases.vector.vector_db_interface import VectorDBInterface
from cognee.infrastructure.llm.utils import get_llm_token_ceiling, test_llm_connection
from cognee.infrastructure.locks.dataset_lock import dataset_lock
from cognee.infrastructure.session.get_session_manager import get_session_manager
from cognee.modules.data.methods import has_dataset_data
from cognee.modules.engine.operations.setup import setup
from cognee.modules.engine.utils.generate_edge_object_id import generate_edge_object_id
from cognee.modules.graph.models.EdgeType import EdgeType
from cognee.modules.migrations.runner import migration_lock
from cognee.modules.migrations.startup import run_migrations_and_block
from cognee.modules.pipelines.layers.resolve_authorized_user_datasets import (
    resolve_authorized_user_datasets,
)
from cognee.modules.pipelines.operations import log_pipeline_run_complete
from cognee.modules.preflight.config_preflight import llm_available
from cognee.modules.retrieval.graph_completion_retriever import GraphCompletionRetriever
from cognee.modules.retrieval.utils.completion import generate_completion
from cognee.modules.retrieval.utils.conflict_context import get_chunk_conflicts
from cognee.modules.retrieval.utils.results import payload
from cognee.modules.retrieval.utils.used_graph_elements import is_edge_list
from cognee.modules.search.methods.get_search_type_retriever_instance import (
    get_search_type_retriever_instance,
)
from cognee.modules.search.models.Query import Query
from cognee.modules.search.models.Result import Result
from cognee.modules.session_lifecycle.invalidate_sessions import (
    invalidate_sessions_for_deleted_data,
)
from cognee.modules.session_lifecycle.metrics import (
    list_sessions_for_dataset,
    list_unattributed_sessions,
)
from cognee.modules.users.methods import get_default_user
from cognee.tasks.chunks import chunk_by_word
from cognee.tasks.chunks.chunk_by_sentence import get_word_size

retriever_output: Any = import_module("cognee.modules.search.methods.get_retriever_output")
"""The module in which every search has its retriever built."""
conflict_readers: list[Any] = [
    import_module(f"cognee.modules.retrieval.{name}")
    for name in ("graph_completion_retriever", "utils.conflict_context")
]
"""The modules that call `get_chunk_conflicts`."""
