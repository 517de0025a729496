"""The usual way to fuzz an ExecuTorch pass, as a yardstick: build a graph, rewrite it, run both and compare.

Usage: executorch_baseline.py SECONDS. Prints cases a second. Each case is a random chain of eight ops.
"""

import random
import sys
import time
from typing import Any

import torch
from executorch.backends.test.graph_builder import GraphBuilder
from executorch.backends.transforms.remove_permutes_around_elementwise_ops import RemovePermutesAroundElementwiseOps
from executorch.exir.dialects._ops import ops


def random_chain(draw: random.Random, x: torch.Tensor) -> Any:
    aten, builder = ops.edge.aten, GraphBuilder()
    value = builder.placeholder("x", x)
    for _ in range(8):
        axis = draw.randrange(x.ndim)
        permute = (aten.permute_copy.default, draw.sample(range(x.ndim), x.ndim))
        others = [
            (aten.relu.default,),
            (aten.add.Tensor, value),
            (aten.slice_copy.Tensor, axis, 0, 2),
            (aten.mean.dim, [axis], True),
        ]
        op, *arguments = draw.choice([permute, permute, *others])
        value = builder.call_operator(op, (value, *arguments))
    builder.output([value])
    return builder.get_graph_module()


def main() -> None:
    torch.set_num_threads(1)
    draw, cases, start = random.Random(1), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < float(sys.argv[1]):
        x = torch.randn(draw.choices(range(1, 5), k=draw.randint(2, 4)))
        module = random_chain(draw, x)
        wanted = module(x)[0]
        torch.testing.assert_close(RemovePermutesAroundElementwiseOps()(module).graph_module(x)[0], wanted)
        cases += 1
    print(cases / elapsed)


if __name__ == "__main__":
    main()
