"""Finds a pass in the installed ExecuTorch, and says what it needs."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from axcheck_worker.target import Unusable, require

# ExecuTorch installs on Python 3.10, but some of its passes import this from 3.12.
OVERRIDE = "import typing\n\nimport typing_extensions\n\ntyping.override = typing_extensions.override\n"
# Run before a pass of that backend, here and in its tests.
SET_UP = {
    "cadence": (
        "import executorch.backends.cadence.aot.ops_registrations\n"
        "import executorch.backends.cadence.aot.ref_implementations\n"
    ),
    "arm": (
        "import executorch.backends.arm.tosa.dialect\n"
        "from executorch.backends.arm.tosa.specification import TosaLoweringContext, TosaSpecification\n\n"
        'tosa_spec = TosaSpecification.create_from_string("TOSA-1.0+FP+INT")\n'
        "TosaLoweringContext(tosa_spec).__enter__()\n"
    ),
}
DECLARATIONS = {"cadence": "cadence.json", "arm": "tosa.json"}


@dataclass
class Found:
    source: str  # Python that binds `passes` to a list of classes or functions
    facts: dict[str, Any]


def module_defining(name: str) -> str:
    """`name` is a class, after as many parts of its module's path as it takes to tell it from others."""
    import executorch

    *hints, class_name = name.split(".")
    definition = re.compile(rf"^(class|def) {re.escape(class_name)}\b".encode(), re.MULTILINE)
    modules = []
    for root in map(Path, executorch.__path__):
        for file in (file for part in ("backends", "exir") for file in (root / part).rglob("*.py")):
            parts = ("executorch", *file.relative_to(root).with_suffix("").parts)
            if "test" not in parts and set(hints) <= set(parts) and definition.search(file.read_bytes()):
                modules.append(".".join(parts).removesuffix(".__init__"))
    # Backends subclass the shared passes under the same names.
    modules = sorted({module for module in modules if ".transforms." in module} or set(modules))
    if not modules:
        raise Unusable(f"ExecuTorch {metadata.version('executorch')} has no pass {name!r}")
    if len(modules) > 1:
        raise Unusable(f"there are several; choose from {', '.join(f'{module}.{class_name}' for module in modules)}")
    return modules[0]


def find_passes(names: str) -> Found:
    """`names` are joined by commas. A class that only lists `passes` stands for those."""
    require("executorch.exir", "executorch")
    if not names:
        raise Unusable("name a pass, as in executorch:RemovePermutesAroundElementwiseOps")
    places = [(module_defining(name), name.rpartition(".")[2]) for name in names.split(",")]
    backends = [backend for backend in SET_UP if any(f".backends.{backend}." in module for module, _ in places)]
    if "arm" in backends:
        require("tosa_serializer", "tosa-tools")
    source = OVERRIDE + "".join(SET_UP[backend] for backend in backends)
    source += "".join(f"from {module} import {name}\n" for module, name in places)
    listed = ", ".join(name for _, name in places)
    source += f"\npasses = [each for item in [{listed}] for each in getattr(item, 'passes', [item])]\n"
    shipped = resources.files("axcheck_worker") / "declarations"
    return Found(
        source,
        {
            "version": f"executorch {metadata.version('executorch')}",
            "backend": "cadence" if "cadence" in backends else "generic",
            "declared": [json.loads((shipped / DECLARATIONS[backend]).read_text()) for backend in backends],
            "layout_only": all(re.search("Permute|Transpose|View|Slice|Squeeze", name) for _, name in places),
        },
    )
