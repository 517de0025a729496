"""Deliberately wrong passes on FX graphs, in the ATen or the edge dialect, each beside its correct twin."""

from typing import Any

import torch


def is_call(node: Any, *names: str) -> bool:
    schema = getattr(getattr(node, "target", None), "_schema", None)
    return schema is not None and schema.name.partition("::")[2].removesuffix("_copy") in names


def argument(node: Any, position: int, name: str) -> Any:
    return node.args[position] if position < len(node.args) else node.kwargs[name]


def fuse_permutes(module: torch.fx.GraphModule, faulty: bool = False) -> bool:
    """The faulty form takes a negative entry for the first axis."""
    changed = False
    for node in module.graph.nodes:
        if is_call(node, "permute") and is_call(node.args[0], "permute"):
            first = argument(node.args[0], 1, "dims")
            order = [first[max(axis, 0) if faulty else axis] for axis in argument(node, 1, "dims")]
            node.args, node.kwargs, changed = (node.args[0].args[0], order), {}, True
    module.graph.eliminate_dead_code()
    return changed


def sink_permutes(module: torch.fx.GraphModule, faulty: bool = False) -> bool:
    """Moves a permute below a custom op. The faulty form forgets the op's axis."""
    changed = False
    for node in list(module.graph.nodes):
        permute = node.args[0] if is_call(node, "squash", "running") else None
        if permute is None or not is_call(permute, "permute") or len(permute.users) > 1:
            continue
        order = argument(permute, 1, "dims")
        axis = [argument(node, 1, "dim")] if is_call(node, "running") else []
        with module.graph.inserting_before(node):
            moved = module.graph.call_function(
                node.target, (permute.args[0], *(each if faulty else order[each] for each in axis))
            )
            node.replace_all_uses_with(module.graph.call_function(permute.target, (moved, order)))
        changed = True
    module.graph.eliminate_dead_code()
    return changed


library = torch.library.Library("example", "FRAGMENT")
library.define("squash(Tensor x) -> Tensor")
library.define("running(Tensor x, int dim) -> Tensor")
library.impl("squash", torch.tanh, "CompositeExplicitAutograd")
library.impl("running", torch.cumsum, "CompositeExplicitAutograd")

DECLARED = {
    "ops": [
        {"name": "example.squash.default", "kind": "pointwise", "operands": ["x"], "operand_type": "f32"},
        {"name": "example.running.default", "kind": "axis", "operands": ["x"], "axis": "dim", "operand_type": "f32"},
    ]
}
