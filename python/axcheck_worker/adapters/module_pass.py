import inspect
from typing import Any

import torch

from axcheck_worker.torch_checks import program_of


def apply(
    the_pass: Any, arguments: dict[str, Any], module: torch.fx.GraphModule, constants: dict[str, Any]
) -> tuple[Any, bool]:
    """Gives the new graph module or program, and whether the pass says that it changed anything.

    A class is instantiated for each graph, with the program if it has a parameter for one.
    """
    subject: Any = module
    program = None
    if inspect.isclass(the_pass):
        for name in inspect.signature(the_pass).parameters:
            if name.endswith("program") and name not in arguments:
                program = program_of(module, constants)
                subject, arguments = program.graph_module, {**arguments, name: program}
        the_pass, arguments = the_pass(**arguments), {}
    if any("ExportedProgramPassBase" in base.__name__ for base in type(the_pass).__mro__) or "program" in next(
        iter(inspect.signature(the_pass).parameters), ""
    ):
        subject = program = program or program_of(module, constants)

    result = the_pass(subject, **arguments)
    modified = result if isinstance(result, bool) else getattr(result, "modified", True)
    after = subject if result is None or isinstance(result, bool) else getattr(result, "exported_program", result)
    program = after if isinstance(after, torch.export.ExportedProgram) else program
    if program:
        stored = {**program.state_dict, **program.constants}
        constants.update(
            {
                spec.arg.name: stored[spec.target]
                for spec in program.graph_signature.input_specs
                if spec.target in stored
            }
        )
    return after if isinstance(after, torch.fx.GraphModule) else getattr(after, "graph_module", after), bool(modified)
