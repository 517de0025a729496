"""Times `axcheck optimize` on stacks of equal blocks, to show how its time grows with the graph."""

import json
import resource
import subprocess
import tempfile
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "build/release/bin/axcheck"
DEPTHS = (100, 1000)

# Each block takes h@ to h#. The inputs g, w and k are the weights of all of them.
BLOCKS = {
    "windowed attention": """
        n@ = layer_norm(h@, g)
        a@ = reshape(n@) shape=[N,2,4,2,4,8]
        b@ = permute(a@) order=[0,1,3,2,4,5]
        c@ = reshape(b@) shape=[-1,16,8]
        d@ = matmul(c@, w)
        e@ = reshape(d@) shape=[-1,16,2,4]
        q@ = permute(e@) order=[0,2,1,3]
        k@ = permute(e@) order=[0,2,3,1]
        s@ = matmul(q@, k@)
        p@ = softmax(s@)
        o@ = matmul(p@, q@)
        t@ = permute(o@) order=[0,2,1,3]
        u@ = reshape(t@) shape=[N,2,2,4,4,8]
        v@ = permute(u@) order=[0,1,3,2,4,5]
        r@ = reshape(v@) shape=[N,8,8,8]
        h# = add(h@, r@)""",
    "channels-last residual": """
        a@ = permute(h@) order=[0,3,1,2]
        b@ = conv(a@, k)
        c@ = permute(b@) order=[0,2,3,1]
        d@ = add(h@, c@)
        h# = relu(d@)""",
    "one elementwise region": """
        a@ = permute(h@) order=[0,2,3,1]
        b@ = tanh(a@)
        h# = add(h@, b@)""",
}
INPUTS = "axg 1\nh0 = input f32[N,8,8,8]\ng = input f32[8]\nw = input f32[8,8]\nk = input f32[8,8,1,1]"


def cpu_seconds() -> float:
    """Of this process and its children, which a busy machine hardly changes."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def optimize(block: str, depth: int, backend: str) -> tuple[int, float]:
    """The graph's ops, and the best time of three."""
    body = "".join(block.replace("@", str(i)).replace("#", str(i + 1)) for i in range(depth))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.axg").write_text(f"{INPUTS}{body}\nreturn h{depth}\n")
        command = [str(PROGRAM), "optimize", "in.axg", "-o", "out.axg", "--backend", backend, "--json"]
        seconds = []
        for _ in range(3):
            start = cpu_seconds()
            result = json.loads(subprocess.check_output(command, cwd=folder))
            seconds.append(cpu_seconds() - start)
    return result["nodes_before"], min(seconds)


def main() -> None:
    print("| block | backend | ops | ms | ops | ms |\n|---|---|---|---|---|---|")
    for name, block in BLOCKS.items():
        for backend in ("generic", "blas"):
            runs = (optimize(block, depth, backend) for depth in DEPTHS)
            print(f"| {name} | {backend} |", *(f"{ops} | {1000 * seconds:.0f} |" for ops, seconds in runs))


if __name__ == "__main__":
    main()
