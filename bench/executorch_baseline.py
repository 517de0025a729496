"""The usual way to fuzz an ExecuTorch pass, as a yardstick: build a graph, rewrite it, run both and compare.

`plain_loop` is given to axcheck as if it were a pass, so that it sees the very graphs that `the_pass` is checked on.
"""

import contextlib
import operator
from typing import Any

import torch
from executorch.backends.test.graph_builder import GraphBuilder
from executorch.backends.transforms.remove_permutes_around_elementwise_ops import RemovePermutesAroundElementwiseOps

the_pass = RemovePermutesAroundElementwiseOps


def hinted(size: Any) -> int:
    return int(size.node.hint if isinstance(size, torch.SymInt) else size)


def rebuilt(module: torch.fx.GraphModule) -> tuple[Any, list[torch.Tensor]]:
    """The graph through GraphBuilder, with its symbolic sizes fixed, and random inputs for it."""
    builder, inputs = GraphBuilder(), []
    values: dict[torch.fx.Node, Any] = {}
    for node in module.graph.nodes:
        args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
        fake = node.meta.get("val")
        if node.op == "output":
            builder.output(list(args[0]))
        elif node.op != "call_function":
            inputs.append((3 * torch.rand([hinted(size) for size in fake.shape])).to(fake.dtype))
            values[node] = builder.placeholder(node.name, inputs[-1])
        elif node.target is torch.ops.aten.sym_size.int:
            values[node] = hinted(fake)
        elif node.target is operator.getitem:
            values[node] = builder.call_getitem(*args)
        elif getattr(node.target, "__module__", "") == "_operator":
            values[node] = node.target(*args)
        else:
            values[node] = builder.call_operator(node.target, tuple(args), dict(kwargs))
    return builder.get_graph_module(), inputs


def plain_loop(module: torch.fx.GraphModule) -> None:
    """One round of the loop. Only its time counts, so what it finds is dropped."""
    with contextlib.suppress(Exception):
        graph, inputs = rebuilt(module)
        wanted = graph(*inputs)
        torch.testing.assert_close(the_pass()(graph).graph_module(*inputs), wanted, equal_nan=True)
