"""FX graphs to and from the lists of calls that core/aten/aten.h describes."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import torch
import torch.ao.quantization.fx._decomposed
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from axcheck_worker.torch_checks import Fakes

Listing = dict[str, Any]

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "f64": torch.float64} | {
    name: getattr(torch, name) for name in ("int8", "uint8", "int16", "uint16", "int32", "int64", "bool")
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
SIZE_OPERATORS = (operator.add, operator.sub, operator.mul, operator.floordiv)


@functools.cache
def op_named(name: str, edge: bool) -> Any:
    root = torch.ops
    if edge:
        from executorch.exir.dialects._ops import ops

        root = ops.backend if name.startswith("tosa.") else ops.edge
    return functools.reduce(getattr, name.split("."), root)


def aten_op_of(target: Any) -> Any:
    """The op behind one of the edge dialect."""
    return (
        target
        if isinstance(target, torch._ops.OperatorBase | torch._ops.OpOverloadPacket)
        else getattr(target, "_op", target)
    )


@functools.cache
def parameters_of(op: Any) -> list[tuple[str, bool, Any]]:
    """Each one's name, whether it is keyword-only, and its default, or `...` if it has none."""
    return [
        (a.name, a.kwarg_only, a.default_value if a.has_default_value() else ...)
        for a in aten_op_of(op)._schema.arguments
    ]


def spelled(op: Any, given: Mapping[str, Any], styles: list[str]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Arguments by name, as a call in these styles would pass them. No tracer names a required one, so nor do we."""
    args: list[Any] = []
    kwargs = {}
    parameters = parameters_of(op)
    needed = [name for name, _, default in parameters if name in given and given[name] != default]
    for position, (name, keyword_only, default) in enumerate(parameters):
        value = given.get(name, default)
        if keyword_only or ("keywords" in styles and default is not ...):
            if name in needed or ("defaults" in styles and name in given):
                kwargs[name] = value
        elif "defaults" in styles or any(later in needed for later, only, _ in parameters[position:] if not only):
            args.append(value)
    return tuple(args), kwargs


def decoded(value: Any, reference: Callable[[dict[str, Any]], Any]) -> Any:
    if isinstance(value, list):
        return [decoded(item, reference) for item in value]
    if not isinstance(value, dict):
        return value
    if "dtype" in value:
        return DTYPES[value["dtype"]]
    if "torch" in value:
        return getattr(torch, value["torch"]) if hasattr(torch, value["torch"]) else torch.device(value["torch"])
    return float(value["real"]) if "real" in value else reference(value)


def constants_in(listing: Listing, data: bytes) -> dict[str, torch.Tensor]:
    constants = {}
    for node in listing["nodes"]:
        if node["op"] == "constant":
            dtype, shape = DTYPES[node["types"][0]["dtype"]], node["types"][0]["shape"]
            stored = bytearray(data[node["data"] : node["data"] + math.prod(shape) * dtype.itemsize])
            constants[node["name"]] = (
                torch.frombuffer(stored, dtype=dtype) if stored else torch.empty(0, dtype=dtype)
            ).reshape(shape)
    return constants


class FakeStore(Fakes):
    """Keeps what it made, since making a fake tensor takes longer than most passes take to look at it."""

    MOST = 20_000
    stores: ClassVar[dict[str, FakeStore]] = {}

    def __init__(self, hints: Mapping[str, int]) -> None:
        super().__init__(hints)
        self.made: dict[tuple[str, str], torch.Tensor] = {}

    @classmethod
    def of(cls, hints: Mapping[str, int]) -> FakeStore:
        """Not one whose symbols an earlier pass has guarded on."""
        store = cls.stores.get(str(hints))
        if store is None or len(store.made) > cls.MOST or (hints and store.mode.shape_env.guards):
            store = cls.stores[str(hints)] = cls(hints)
        return store

    def value(self, kind: dict[str, Any], owner: str) -> torch.Tensor:
        key = (str(kind), owner)
        if key not in self.made:
            self.made[key] = self.tensor(kind["shape"], DTYPES[kind["dtype"]])
        return self.made[key]


def build(listing: Listing, constants: Mapping[str, torch.Tensor], edge: bool) -> torch.fx.GraphModule:
    """With `meta["val"]` as a tracer would set it. The shapes are known already, which saves tracing."""
    graph, root = torch.fx.Graph(), torch.nn.Module()
    styles = listing.get("styles", [])
    fakes = FakeStore.of(listing["hints"])
    nodes: dict[str, torch.fx.Node] = {}

    def reference(value: dict[str, Any]) -> torch.fx.Node:
        if "v" in value:
            return nodes[value["v"]]
        measured = reference(value["size_of"])
        node = graph.call_function(torch.ops.aten.sym_size.int, (measured, value["dim"]))
        node.meta["val"] = measured.meta["val"].shape[value["dim"]] if "val" in measured.meta else None
        return node

    as_attributes = "constant_nodes" in styles
    for item in sorted(
        listing["nodes"], key=lambda item: item["op"] != "input" and (as_attributes or item["op"] != "constant")
    ):
        name, op = item["name"], item["op"]
        given = {key: decoded(value, reference) for key, value in item.get("args", {}).items()}
        if op == "constant" and as_attributes:
            root.register_buffer(name, constants[name])
            node = graph.create_node("get_attr", name)
        elif op in ("input", "constant"):
            node = graph.placeholder(name)
        elif op == "getitem":
            node = graph.call_function(operator.getitem, (given["of"], given["index"]), name=name)
        elif op.startswith("operator."):
            node = graph.call_function(getattr(operator, op.partition(".")[2]), tuple(given.values()), name=name)
        else:
            target = op_named(op, edge and op != "aten.sym_size.int")
            node = graph.call_function(target, *spelled(target, given, styles), name=name)
        # Tracers tell their inputs apart by identity.
        if values := [fakes.value(kind, name if op in ("input", "constant") else "") for kind in item["types"]]:
            node.meta["val"] = values if item.get("is_list") else values[0]
        nodes[name] = node
    outputs = tuple(reference(output) for output in listing["outputs"])
    graph.output(outputs).meta["val"] = [output.meta.get("val") for output in outputs]
    return _LazyGraphModule(root, graph)  # it generates code only if the pass runs it


def encoded(value: Any) -> Any:
    if isinstance(value, torch.fx.Node):
        return {"v": value.name}
    if isinstance(value, list | tuple):
        return [encoded(item) for item in value]
    if isinstance(value, torch.dtype):
        return {"dtype": DTYPE_NAMES.get(value, str(value))}
    if isinstance(value, float) and not math.isfinite(value):
        return {"real": str(value)}
    if isinstance(value, torch.SymInt):
        terms = value.node._expr.expand().as_coefficients_dict().items()
        return {
            "size": [
                [
                    int(coefficient),
                    *(str(base) for base, power in product.as_powers_dict().items() for _ in range(power) if base != 1),
                ]
                for product, coefficient in terms
            ]
        }
    return (
        value
        if value is None or isinstance(value, bool | int | float | str)
        else {"torch": str(value).removeprefix("torch.")}
    )


def types_of(value: Any, hints: dict[str, int]) -> list[dict[str, Any]]:
    if isinstance(value, list | tuple):
        return [(types_of(item, hints) or [{}])[0] for item in value]
    if not isinstance(value, torch.Tensor):
        return []
    shape: list[int | str] = []
    for extent in value.shape:
        symbolic = isinstance(extent, torch.SymInt) and not extent.node._expr.is_number
        shape.append(str(extent.node._expr) if symbolic else int(extent))
        if symbolic and extent.node.has_hint():
            hints[str(shape[-1])] = int(extent.node.hint)
    return [{"dtype": DTYPE_NAMES.get(value.dtype, "unknown"), "shape": shape}]


def described_call(node: torch.fx.Node) -> dict[str, Any]:
    if node.target is operator.getitem:
        return {"op": "getitem", "args": {"of": encoded(node.args[0]), "index": encoded(node.args[1])}}
    op = aten_op_of(node.target)
    if not isinstance(op, torch._ops.OpOverload):
        name = f"operator.{op.__name__}" if op in SIZE_OPERATORS else str(op)
        return {
            "op": name,
            "args": {str(key): encoded(value) for key, value in (*enumerate(node.args), *node.kwargs.items())},
        }
    parameters = parameters_of(op)
    given = {name: default for name, _, default in parameters if default is not ...}
    given |= {name: value for (name, _, _), value in zip(parameters, node.args, strict=False)}
    given |= {
        "self" if name == "input" and parameters[0][0] == "self" else name: value for name, value in node.kwargs.items()
    }
    item: dict[str, Any] = {"op": str(op), "args": {name: encoded(value) for name, value in given.items()}}
    item["defaulted"] = [
        name for name, _, default in parameters if name in given and default is not ... and given[name] == default
    ]
    return item | {"random": torch.Tag.nondeterministic_seeded in op.tags, "mutates": op._schema.is_mutable}


def is_aten(node: torch.fx.Node) -> bool:
    """Whether it is a call of an op that changes nothing in place, or arithmetic on sizes."""
    if node.op != "call_function":
        return node.op not in ("call_method", "call_module")
    schema = getattr(aten_op_of(node.target), "_schema", None)
    on_sizes = isinstance(node.meta.get("val"), torch.SymInt | torch.SymBool | torch.SymFloat | int)
    return (
        not schema.is_mutable
        if schema
        else node.target is operator.getitem or on_sizes or isinstance(node.target, torch._ops.HigherOrderOperator)
    )


def traced(module: torch.nn.Module, inputs: list[Any]) -> torch.fx.GraphModule:
    """The module as functional ATen calls."""
    mode = next((value.fake_mode for value in inputs if hasattr(value, "fake_mode")), None) or FakeTensorMode(
        allow_non_fake_inputs=True
    )
    symbolic = mode.shape_env is not None
    result: torch.fx.GraphModule = make_fx(
        torch.func.functionalize(lambda *values: module(*values)),
        tracing_mode="symbolic" if symbolic else "fake",
        _allow_non_fake_inputs=True,
    )(*inputs)
    return result


def describe(module: torch.fx.GraphModule, lifted: Mapping[str, torch.Tensor]) -> tuple[Listing, bytes]:
    """`lifted` has the data of the placeholders that are constants."""
    if not all(map(is_aten, module.graph.nodes)):
        placeholders = module.graph.find_nodes(op="placeholder")
        module = traced(module, [node.meta["val"] for node in placeholders])
        for node, original in zip(module.graph.find_nodes(op="placeholder"), placeholders, strict=True):
            node.name = original.name
    listing: Listing = {"nodes": [], "hints": {}}
    data = bytearray()
    for node in module.graph.nodes:
        if node.op == "output":
            listing["outputs"] = [
                encoded(leaf) for leaf in torch.utils._pytree.tree_leaves(node.args[0]) if leaf is not None
            ]
            continue
        item: dict[str, Any] = {"name": node.name, "types": types_of(node.meta.get("val"), listing["hints"])}
        constant = (
            operator.attrgetter(node.target)(module)
            if node.op == "get_attr"
            else lifted.get(node.name)
            if node.op == "placeholder"
            else None
        )
        if isinstance(constant, torch.Tensor):
            item |= {"op": "constant", "types": types_of(constant, {}), "data": len(data)}
            data += (
                constant.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
                if constant.numel()
                else b""
            )
        elif node.op == "get_attr":
            item |= {"op": "subgraph", "args": {"code": getattr(constant, "code", repr(constant))}}
        elif node.op == "placeholder":
            item |= {"op": "input", "types": item["types"] or [{}]}
        else:
            item |= described_call(node) | {"is_list": isinstance(node.meta.get("val"), list | tuple)}
        listing["nodes"].append(item)
    return listing, bytes(data)


def lifted_in(program: torch.export.ExportedProgram) -> dict[str, torch.Tensor]:
    stored = {**program.state_dict, **program.constants}
    return {spec.arg.name: stored[spec.target] for spec in program.graph_signature.input_specs if spec.target in stored}


def describe_program(program: torch.export.ExportedProgram) -> tuple[Listing, bytes]:
    if not all(map(is_aten, program.graph.nodes)):
        program = program.run_decompositions({})
    return describe(program.graph_module, lifted_in(program))


def describe_for_comparison(graph: Any, inputs: list[Any]) -> tuple[Listing, bytes]:
    """A program, or a graph module with its inputs named by position, since passes need not keep their names."""
    if isinstance(graph, torch.export.ExportedProgram):
        listing, data = describe_program(graph)
    elif inputs or all("val" in node.meta for node in graph.graph.find_nodes(op="placeholder")):
        listing, data = describe(traced(graph, inputs) if inputs else graph, {})
    else:
        raise ValueError('the placeholders have no meta["val"]; pass example tensors as `inputs`')
    for position, node in enumerate(node for node in listing["nodes"] if node["op"] == "input"):
        node["known_as"] = f"input_{position}"
    return listing, data
