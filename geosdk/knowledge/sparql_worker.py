"""The process that runs users' queries. Oxigraph cannot be interrupted, but a process can be ended."""

import faulthandler
import os
import pickle
import sys
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyoxigraph as ox

from geosdk.errors import GeoSDKError, QueryError
from geosdk.knowledge import sparql_checks
from geosdk.knowledge.functions import spatial_functions
from geosdk.knowledge.gazetteer import Gazetteer
from geosdk.knowledge.spatial import SpatialIndex
from geosdk.knowledge.store import Store
from geosdk.knowledge.terms import PREFIXES
from geosdk.storage.manifest import damaged
from geosdk.storage.reader import Part

# Sorting a runaway join fills memory sooner than it runs out of time.
MAX_BYTES = 3 << 30


@dataclass(frozen=True)
class Request:
    query: str
    timeout_s: float
    max_rows: int
    prefixes: dict[str, str]
    bindings: dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """``form`` is ASK, SELECT or CONSTRUCT. An ASK has one row, of its truth."""

    form: str
    variables: list[str]
    rows: list[tuple[Any, ...]]


class Engine:
    def __init__(self, part: Part) -> None:
        self._part = part
        self._fault: str | None = None
        gazetteer = Gazetteer.open(part)
        self._store = Store(part, spatial_functions(gazetteer, SpatialIndex(gazetteer), self._note))

    def run(self, request: Request) -> Reply:
        self._fault = None
        store, functions, prefixes = self._store.oxigraph, self._store.functions, PREFIXES | request.prefixes
        try:
            sparql_checks.check(request.query, prefixes, functions, store)
            result = store.query(
                request.query,
                prefixes=prefixes,
                use_default_graph_as_union="FROM" not in map(str.upper, sparql_checks.words_of(request.query)),
                substitutions={ox.Variable(name): value for name, value in request.bindings.items()},
                custom_functions=dict(functions),
            )
            reply = _read(result, request.max_rows + 1)
        except SyntaxError as error:
            raise QueryError(
                f"The query is not valid SPARQL ({sparql_checks.brief(error)}); correct it there."
            ) from None
        except QueryError:
            raise
        except (RuntimeError, ValueError) as error:
            self._part.check()  # the store raises the same error for a damaged block and an unknown function
            raise QueryError(f"The query cannot be run ({error}); docs/knowledge.md says what is supported.") from None
        except OSError as error:
            self._part.check()
            raise damaged(self._part.root, f"its store cannot be read ({error})") from None
        if self._fault:
            raise QueryError(self._fault)
        if len(reply.rows) > request.max_rows:
            raise QueryError(f"The query gives over {request.max_rows:,} rows; add a LIMIT, or raise max_rows.")
        return reply

    def _note(self, fault: str) -> None:
        self._fault = self._fault or fault


def _read(result: ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples, most: int) -> Reply:
    if isinstance(result, ox.QueryBoolean):
        return Reply("ASK", [], [(bool(result),)])
    if isinstance(result, ox.QueryTriples):
        return Reply("CONSTRUCT", [], [(it.subject, it.predicate, it.object) for it in islice(result, most)])
    return Reply(
        "SELECT", [variable.value for variable in result.variables], [tuple(row) for row in islice(result, most)]
    )


def serve() -> None:
    """Read a part, then requests, from stdin until it closes. Each gets a reply or an error on stdout."""
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if hard == resource.RLIM_INFINITY or hard > MAX_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, hard))
    part, engine = pickle.load(sys.stdin.buffer), None
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            request = pickle.load(sys.stdin.buffer)
            reply: Reply | GeoSDKError
            try:
                engine = engine or Engine(part)
                # This watchdog needs no interpreter lock, and fires even if the parent has died.
                faulthandler.dump_traceback_later(request.timeout_s, exit=True, file=nowhere)
                reply = engine.run(request)
            except GeoSDKError as error:
                reply = error
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(reply, sys.stdout.buffer)
            sys.stdout.buffer.flush()
