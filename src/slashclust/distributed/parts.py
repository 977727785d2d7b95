"""Values in numbered parts, as a Dask collection: a task for each part, and messages between parts."""

import io
import operator
import pickle
import sys
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import dask.threaded
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.sizeof import sizeof
from dask.task_spec import Alias, DataNode, Task, TaskRef
from distributed import Future, WorkerPlugin, default_client, progress, wait

from slashclust.core.threads import using_threads
from slashclust.graph.weighted import Graph

_FAN_IN = 8
_PLAIN = int | float | np.generic | np.ndarray | None  # the types whose size Dask can tell
_SMALL_BYTES = 50_000


@sizeof.register(Graph)
def _size_of_graph(graph: Graph) -> int:
    """Workers spill by size, and would take a dataclass to be tiny. They can tell that of a tuple."""
    return sizeof((*graph.arrays, graph.volumes))


@dataclass(frozen=True)
class Parts:
    """The values of the tasks `(name, 0)` to `(name, count - 1)`."""

    graph: Mapping[Any, Any]
    name: str
    count: int
    is_fleeting: bool = False  # never stored: its task runs inside the one that uses it

    def split(self, width: int) -> list[Parts]:
        """A collection for each item of tuples, so that a small item is used without loading a large one."""
        return [each(operator.getitem, self, place) for place in range(width)]

    def gather(self) -> list[Any]:
        """Bring every part to this process."""
        return dask.compute(self)[0]

    def __dask_graph__(self) -> Mapping[Any, Any]:
        return self.graph

    def __dask_keys__(self) -> list[tuple[str, int]]:
        return [(self.name, part) for part in range(self.count)]

    def __dask_tokenize__(self) -> str:
        return self.name

    def __dask_postcompute__(self) -> tuple[Callable[..., Any], tuple]:
        return list, ()

    def __dask_postpersist__(self) -> tuple[Callable[..., Any], tuple]:
        return _from_results, (self.name, self.count)

    __dask_optimize__ = None
    __dask_scheduler__ = staticmethod(dask.threaded.get)


def _from_results(results: Mapping[Any, Any], name: str, count: int) -> Parts:
    graph = {key: value if isinstance(value, Future) else DataNode(key, value) for key, value in results.items()}
    return Parts(graph, name, count)


def unique_name(label: str) -> str:
    """A task name, whose label the dashboard shows."""
    return f"{label.strip('_')}-{uuid.uuid4().hex}"


def listed(values: Sequence[Any]) -> Parts:
    """A part for each of some small values."""
    name = unique_name("given")
    return _from_results({(name, part): value for part, value in enumerate(values)}, name, len(values))


def each(function: Callable[..., Any], *arguments: Any) -> Parts:
    """Call `function` once for each part. An argument that has one part, or is no `Parts`, goes to every call."""
    name, graph = unique_name(function.__name__), dict[Any, Any]()
    sources = [argument if isinstance(argument, Parts) else listed([argument]) for argument in arguments]
    for source in sources:
        graph |= source.graph
    count = max(source.count for source in sources)
    for part in range(count):
        inputs = [_argument(graph, source, part) for source in sources]
        graph[name, part] = Task((name, part), _on_one_thread, function, *inputs)
    return Parts(graph, name, count)


def _argument(graph: dict[Any, Any], source: Parts, part: int) -> Any:
    """Small values go inside the task. As tasks of their own, they would draw it away from its large inputs."""
    key = source.name, part % source.count
    if source.is_fleeting:
        return graph.pop(key)
    is_plain = isinstance(node := graph[key], DataNode) and isinstance(node.value, _PLAIN)
    return node if is_plain and sizeof(node.value) < _SMALL_BYTES else TaskRef(key)


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    pa.default_memory_pool().release_unused()  # what the shuffle freed would count against the worker's limit
    with using_threads(1):  # Dask already runs a task on each of a worker's threads
        return function(*arguments)


def interleave(collections: Sequence[Parts]) -> Parts:
    """One collection with the first part of each, then the second of each, and so on."""
    name, graph = unique_name("interleave"), {key: task for parts in collections for key, task in parts.graph.items()}
    keys = [(parts.name, part) for part in range(collections[0].count) for parts in collections]
    graph |= {(name, place): Alias((name, place), key) for place, key in enumerate(keys)}
    return Parts(graph, name, len(keys))


def fold(combine: Callable[..., Any], parts: Parts) -> Any:
    """Combine all the parts on the workers, a few at a time and in order, and bring the result to this process."""
    while parts.count > 1:
        name, keys, graph = unique_name("fold"), parts.__dask_keys__(), dict(parts.graph)
        for part, first in enumerate(range(0, parts.count, _FAN_IN)):
            graph[name, part] = Task((name, part), combine, *map(TaskRef, keys[first : first + _FAN_IN]))
        parts = Parts(graph, name, part + 1)
    return parts.gather()[0]


class _Imports(WorkerPlugin):
    """Unpickling it imports this package before any task runs. Two threads that import dask.dataframe can deadlock."""

    name, idempotent = "slashclust-imports", True


def prepare_workers() -> None:
    """For the current client's workers, and any that replace them."""
    with suppress(ValueError):  # no client
        default_client().register_plugin(_Imports())


def keep(*collections: Parts) -> tuple[Parts, ...]:
    """Compute the parts and leave them with the workers, which spill them to disk or compute them again as needed."""
    with warnings.catch_warnings():
        # Scattering, which this advises, leaves data that are lost with their worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        kept = dask.persist(*collections)
    if futures := [value for parts in kept for value in parts.graph.values() if isinstance(value, Future)]:
        if dask.config.get("slashclust.progress", False):
            with redirect_stdout(sys.stderr):
                progress(futures, notebook=False)
        wait(futures)
        for future in futures:
            if future.status == "error":
                future.result()
    return kept


def outbox(messages: Iterable[tuple[int, Any]]) -> pd.DataFrame:
    """Messages, each with its receiver, in the form that `exchange` takes. An iterator is never held unpacked."""
    receivers, sack, ends = [], io.BytesIO(), [0]
    for receiver, message in messages:
        pickle.dump(message, sack, 5)
        receivers.append(receiver)
        ends.append(sack.tell())
    buffers = [None, pa.py_buffer(np.array(ends, np.int64)), pa.py_buffer(sack.getvalue())]
    letters = pd.arrays.ArrowExtensionArray(pa.Array.from_buffers(pa.large_binary(), len(receivers), buffers))
    return pd.DataFrame({"receiver": np.array(receivers, np.int64), "letter": letters}, copy=False)


def exchange(outboxes: Parts, count: int) -> Parts:
    """Deliver messages by Dask's shuffle. Each of `count` receivers gets a list, in the order of the senders."""
    with dask.config.set({"dataframe.convert-string": False}):
        unknown = (None,) * (outboxes.count + 1)
        table = dd.from_graph({}, outbox([]), unknown, outboxes.__dask_keys__(), "outbox")
        table = table.map_partitions(_sign, meta=outbox([]).assign(sender=0), enforce_metadata=False)
        table = table.set_index("receiver", divisions=list(range(count + 1))).optimize()
    name, graph = unique_name("unseal"), {**outboxes.graph, **table.__dask_graph__()}
    for part, key in enumerate(table.__dask_keys__()):
        graph[name, part] = Task((name, part), _unseal, TaskRef(key))
    # Unpacked in tasks of their own, messages would pile up faster than they are used, and be spilled.
    return Parts(graph, name, count, is_fleeting=True)


def _sign(frame: pd.DataFrame, partition_info: dict[str, int]) -> pd.DataFrame:
    return frame.assign(sender=partition_info["number"])


def _unseal(frame: pd.DataFrame) -> list[Any]:
    letters = pa.array(frame["letter"].array)
    return [pickle.loads(letters[place].as_buffer()) for place in np.argsort(frame["sender"].to_numpy())]


def by_receiver(receivers: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each number that occurs, with its places in ascending order."""
    order = np.argsort(receivers, kind="stable")
    numbers, starts = np.unique(receivers[order], return_index=True)
    return zip(numbers.tolist(), np.split(order, starts[1:]), strict=False)


def joined(messages: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    """Tuples of arrays, concatenated item by item."""
    return [np.concatenate(arrays) for arrays in zip(*messages, strict=True)]
