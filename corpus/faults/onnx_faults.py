"""Deliberately wrong passes on ONNX models. `fault_NAME` is the wrong one, and `twin_NAME` its correct twin."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper


class Editor:
    """Looks things up in a model, and changes it in place."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = model.graph
        typed = onnx.shape_inference.infer_shapes(model).graph
        self.types = {value.name: value.type.tensor_type for value in (*typed.input, *typed.value_info, *typed.output)}

    def pairs(self, first: str, second: str) -> Iterator[tuple[NodeProto, NodeProto]]:
        """Nodes of type `second` whose first operand comes from one of type `first`."""
        for node in self.graph.node:
            for producer in self.graph.node if node.op_type == second else ():
                if producer.op_type == first and producer.output[0] == node.input[0]:
                    yield producer, node

    def constant(self, name: str) -> Any:
        tensors = [tensor for tensor in self.graph.initializer if tensor.name == name]
        tensors += [
            node.attribute[0].t for node in self.graph.node if node.op_type == "Constant" and name in node.output
        ]
        return numpy_helper.to_array(tensors[0]) if tensors else None

    def shape(self, name: str) -> list[int | None] | None:
        if name not in self.types or not self.types[name].HasField("shape"):
            return None
        return [dim.dim_value if dim.HasField("dim_value") else None for dim in self.types[name].shape.dim]

    def readers(self, name: str) -> int:
        return sum(1 for node in self.graph.node if name in node.input) + [
            value.name for value in self.graph.output
        ].count(name)

    def add_constant(self, array: Any) -> str:
        name = f"folded_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def replace(self, node: NodeProto, op_type: str, inputs: list[str], **attributes: Any) -> bool:
        node.CopyFrom(helper.make_node(op_type, inputs, list(node.output), **attributes))
        return True

    def drop_dead_nodes(self) -> None:
        for node in reversed(list(self.graph.node)):
            if not any(self.readers(name) for name in node.output):
                self.graph.node.remove(node)


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def transposes_in_wrong_order(editor: Editor, faulty: bool) -> bool:
    for first, second in editor.pairs("Transpose", "Transpose"):
        p, q = (attributes_of(node).get("perm") for node in (first, second))
        if p and q:
            return editor.replace(
                second, "Transpose", [first.input[0]], perm=[q[i] for i in p] if faulty else [p[i] for i in q]
            )
    return False


def reshape_zero(editor: Editor, faulty: bool) -> bool:
    for first, second in editor.pairs("Reshape", "Reshape"):
        target = editor.constant(second.input[1])
        if target is not None and (faulty or 0 not in target):
            second.input[0] = first.input[0]
            return True
    return False


def shared_minus_one(editor: Editor, faulty: bool) -> bool:
    for node in editor.graph.node:
        target = editor.constant(node.input[1]) if node.op_type == "Reshape" else None
        shape = editor.shape(node.output[0])
        if target is None or -1 not in target or not shape or not all(shape):
            continue
        stored = [tensor for tensor in editor.graph.initializer if tensor.name == node.input[1]]
        if faulty and stored:
            stored[0].CopyFrom(numpy_helper.from_array(np.array(shape), node.input[1]))
        else:
            node.input[1] = editor.add_constant(shape)
        return True
    return False


def scale_into_shared_conv(editor: Editor, faulty: bool) -> bool:
    for conv, scaling in editor.pairs("Conv", "Mul"):
        factor, *operands = (editor.constant(name) for name in (scaling.input[1], *conv.input[1:]))
        if factor is None or factor.ndim > 0 or any(operand is None for operand in operands):
            continue
        if faulty or editor.readers(conv.output[0]) == 1:
            conv.input[1:] = [editor.add_constant(operand * factor) for operand in operands]
            return editor.replace(scaling, "Identity", [conv.output[0]])
    return False


def batch_norm_epsilon(editor: Editor, faulty: bool) -> bool:
    for conv, norm in editor.pairs("Conv", "BatchNormalization"):
        operands = [editor.constant(name) for name in (*norm.input[1:], *conv.input[1:])]
        if any(operand is None or operand.dtype != np.float32 for operand in operands):
            continue
        scale, shift, mean, variance, weights, *bias = operands
        factor = scale / np.sqrt(variance + np.float32(1e-5 if faulty else attributes_of(norm).get("epsilon", 1e-5)))
        folded = [weights * factor.reshape(-1, *[1] * (weights.ndim - 1)), (sum(bias) - mean) * factor + shift]
        return editor.replace(norm, "Conv", [conv.input[0], *map(editor.add_constant, folded)], **attributes_of(conv))
    return False


def gemm_flag_set_not_flipped(editor: Editor, faulty: bool) -> bool:
    for transpose, gemm in editor.pairs("Transpose", "Gemm"):
        if attributes_of(transpose).get("perm") != [0, 1]:
            flags = attributes_of(gemm)
            flags["transA"] = 1 if faulty else 1 - flags.get("transA", 0)
            return editor.replace(gemm, "Gemm", [transpose.input[0], *gemm.input[1:]], **flags)
    return False


def neutral_constant_broadcasts(editor: Editor, faulty: bool) -> bool:
    for node in editor.graph.node:
        constant = editor.constant(node.input[1]) if node.op_type in ("Add", "Mul") else None
        if constant is None or constant.size == 0 or np.any(constant != (node.op_type == "Mul")):
            continue
        if faulty or (constant.size == 1 and constant.ndim <= len(editor.shape(node.input[0]) or ())):
            return editor.replace(node, "Identity", [node.input[0]])
    return False


def narrowing_cast_dropped(editor: Editor, faulty: bool) -> bool:
    for first, second in editor.pairs("Cast", "Cast"):
        if first.input[0] not in editor.types:
            continue
        source, middle = map(
            helper.tensor_dtype_to_np_dtype, (editor.types[first.input[0]].elem_type, attributes_of(first)["to"])
        )
        if source.kind == middle.kind and (faulty or middle.itemsize >= source.itemsize):
            second.input[0] = first.input[0]
            return True
    return False


def merged_twins_ignore_attributes(editor: Editor, faulty: bool) -> bool:
    seen: dict[tuple[object, ...], NodeProto] = {}
    for node in editor.graph.node:
        if node.op_type in ("Softmax", "LeakyRelu", "Elu", "Relu"):
            first = seen.setdefault((node.op_type, *node.input, None if faulty else str(node.attribute)), node)
            if first.output != node.output:
                return editor.replace(node, "Identity", [first.output[0]])
    return False


def mul_into_scale(editor: Editor, faulty: bool) -> bool:
    for scaling, quantize in editor.pairs("Mul", "QuantizeLinear"):
        factor, scale = editor.constant(scaling.input[1]), editor.constant(quantize.input[1])
        if factor is not None and scale is not None and factor.ndim == 0 and factor > 0 and scale.dtype == np.float32:
            quantize.input[:2] = [scaling.input[0], editor.add_constant(scale * factor if faulty else scale / factor)]
            return True
    return False


def pad_value_lost_in_conv(editor: Editor, faulty: bool) -> bool:
    for pad, conv in editor.pairs("Pad", "Conv"):
        pads, flags = editor.constant(pad.input[1]), attributes_of(conv)
        plain = (
            attributes_of(pad).get("mode", b"constant") == b"constant" and flags.pop("auto_pad", b"NOTSET") == b"NOTSET"
        )
        if not plain or len(pad.input) > 3 or pads.min() < 0 or pads.reshape(2, -1)[:, :2].any():
            continue
        if faulty or len(pad.input) == 2 or editor.constant(pad.input[2]) == 0:
            flags["pads"] = (pads.reshape(2, -1)[:, 2:].ravel() + flags.get("pads", 0)).tolist()
            return editor.replace(conv, "Conv", [pad.input[0], *conv.input[1:]], **flags)
    return False


def concats_on_other_axes(editor: Editor, faulty: bool) -> bool:
    for inner, outer in editor.pairs("Concat", "Concat"):
        if editor.readers(inner.output[0]) > 1 or list(outer.input).count(inner.output[0]) > 1:
            continue
        if faulty or attributes_of(inner) == attributes_of(outer):
            outer.input[:] = [*inner.input, *outer.input[1:]]
            return True
    return False


def to_fixed_point(rule: Callable[[Editor, bool], bool], faulty: bool) -> Callable[[onnx.ModelProto], onnx.ModelProto]:
    def run(model: onnx.ModelProto) -> onnx.ModelProto:
        editor = Editor(model)
        while rule(editor, faulty):
            editor.drop_dead_nodes()
        return model

    return run


RULES = [
    transposes_in_wrong_order,
    reshape_zero,
    shared_minus_one,
    scale_into_shared_conv,
    batch_norm_epsilon,
    gemm_flag_set_not_flipped,
    neutral_constant_broadcasts,
    narrowing_cast_dropped,
    merged_twins_ignore_attributes,
    mul_into_scale,
    pad_value_lost_in_conv,
    concats_on_other_axes,
]
globals().update(
    {f"{kind}_{rule.__name__}": to_fixed_point(rule, kind == "fault") for rule in RULES for kind in ("fault", "twin")}
)
