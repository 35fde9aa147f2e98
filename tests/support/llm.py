"""An OpenAI-compatible server on loopback that records what it is asked.

It stands in for a model where calls are counted or prompts are inspected, and says nothing about
the quality of answers. Asked for a graph, it makes an entity of each dotted name in the text.
"""

import json
import re
import threading
from dataclasses import dataclass
from hashlib import shake_128
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.cognee_env import in_process_cognee

ANSWER = "The stand-in has no opinion."

_DOTTED = re.compile(r"\b[^\W\d]\w*(?:\.\w+){2,}")
_DIMENSIONS = 64
_BLANKS = {"array": [], "boolean": False, "integer": 0, "number": 0, "string": ""}


@dataclass(frozen=True)
class Call:
    system: str
    user: str
    schema: dict | None

    @property
    def extraction(self) -> bool:
        return {"nodes", "edges"} <= set((self.schema or {}).get("properties", ()))


class StandInLLM(ThreadingHTTPServer):
    """Serves while it is open as a context manager. While `down`, it refuses every key.

    `extract` turns a chunk into its graph.
    """

    request_queue_size = 1024

    def __init__(self, extract=None):
        super().__init__(("127.0.0.1", 0), _Completions)
        self.calls: list[Call] = []
        self.down = False
        self.extract = extract or _graph

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def environment(self) -> dict[str, str]:
        """The settings that point Cognee here."""
        return {
            "LLM_PROVIDER": "openai",
            "LLM_MODEL": "openai/gpt-4o-mini",
            "LLM_ENDPOINT": f"http://127.0.0.1:{self.server_port}/v1",
            "LLM_API_KEY": "stand-in",
        }

    @property
    def embedder_environment(self) -> dict[str, str]:
        """The settings for an embedder with a hosted model's window, and meaningless vectors."""
        return {
            "EMBEDDING_PROVIDER": "openai",
            "EMBEDDING_MODEL": "openai/text-embedding-3-small",
            "EMBEDDING_DIMENSIONS": str(_DIMENSIONS),
            "EMBEDDING_ENDPOINT": self.environment["LLM_ENDPOINT"],
            "EMBEDDING_API_KEY": "stand-in",
        }

    def take(self) -> list[Call]:
        """The calls made since the last `take`."""
        calls, self.calls = self.calls, []
        return calls


@pytest.fixture
def llm(monkeypatch):
    """A stand-in that the in-process Cognee uses for the length of one test."""
    in_process_cognee(monkeypatch)
    from cognee.infrastructure.llm import get_llm_config

    with StandInLLM() as server:
        for name, value in server.environment.items():
            monkeypatch.setattr(get_llm_config(), name.lower(), value)
        yield server


class _Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.down:
            return self._reply(401, {"error": {"message": "The stand-in is down."}})
        if self.path.endswith("/embeddings"):
            return self._reply(200, _embeddings(request))
        said = {message["role"]: str(message["content"]) for message in request["messages"]}
        schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
        call = Call(said.get("system", ""), said.get("user", ""), schema)
        self.server.calls.append(call)
        message = {"role": "assistant", "content": _content(call, self.server.extract)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return self._reply(200, {"id": "1", "model": request["model"], "choices": [choice]})

    def _reply(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _embeddings(request: dict) -> dict:
    vectors = [shake_128(text.encode()).digest(_DIMENSIONS) for text in request["input"]]
    data = [{"index": n, "embedding": list(map(float, v))} for n, v in enumerate(vectors)]
    return {"data": data, "usage": {"prompt_tokens": 0, "total_tokens": 0}}


def _content(call: Call, extract) -> str:
    if call.schema is None:
        return ANSWER
    if call.extraction:
        return json.dumps(extract(call.user))
    fields = call.schema["properties"]
    return json.dumps({name: _BLANKS.get(field.get("type")) for name, field in fields.items()})


def _graph(text: str) -> dict:
    """The first name is the subject. Each is described by the last line that holds it."""
    lines = {name: line for line in text.splitlines() for name in _DOTTED.findall(line)}
    names = list(lines)
    return {
        "nodes": [
            {"id": name, "name": name, "type": "Name", "description": line}
            for name, line in lines.items()
        ],
        "edges": [
            {"source_node_id": names[0], "target_node_id": name, "relationship_name": "mentions"}
            for name in names[1:]
        ],
    }
