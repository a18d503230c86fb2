"""Classifiers of two common shapes, with seeded random weights. Speed does not depend on training."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """Layers are added at its end."""

    def __init__(self, side: int) -> None:
        self.side, self.end, self.width = side, "frame", 3
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.rng = np.random.default_rng(side)

    def add(self, operator: str, *others: str, **attributes: int | list[int]) -> None:
        name = f"layer{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [self.end, *others], [name], None, None, None, None, **attributes))
        self.end = name

    def weight(self, *shape: int) -> str:
        values = self.rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape[1:]) or 1))
        self.weights.append(numpy_helper.from_array(values, f"weight{len(self.weights)}"))
        return str(self.weights[-1].name)

    def convolve(self, width: int, kernel: int, stride: int = 1, groups: int = 1) -> None:
        weights = self.weight(width, self.width // groups, kernel, kernel), self.weight(width)
        self.add("Conv", *weights, strides=[stride] * 2, pads=[kernel // 2] * 4, group=groups)
        self.add("Relu")
        self.width = width

    def save(self, classes: int, path: Path) -> Path:
        self.add("GlobalAveragePool")
        self.add("Flatten")
        self.add("Gemm", self.weight(classes, self.width), self.weight(classes), transB=1)
        frame = helper.make_tensor_value_info("frame", TensorProto.FLOAT, [1, 3, self.side, self.side])
        logits = helper.make_tensor_value_info(self.end, TensorProto.FLOAT, [1, classes])
        graph = helper.make_graph(self.nodes, path.stem, [frame], [logits], self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
        return path


def resnet(folder: Path) -> Path:
    """Twenty layers on 32×32, as for CIFAR."""
    graph = Graph(32)
    graph.convolve(16, 3)
    for width in (16, 16, 16, 32, 32, 32, 64, 64, 64):
        start, widens = graph.end, width != graph.width
        graph.convolve(width, 3, stride=2 if widens else 1)
        graph.convolve(width, 3)
        if not widens:
            graph.add("Add", start)
    return graph.save(10, folder / "resnet-20.onnx")


def mobilenet(folder: Path) -> Path:
    """Depthwise and pointwise layers on 224×224, as in MobileNet at half its width."""
    graph = Graph(224)
    graph.convolve(16, 3, stride=2)
    for width in (32, 64, 64, 128, 128, 256, 256, 256, 256, 256, 256, 512, 512):
        graph.convolve(graph.width, 3, stride=2 if width > max(graph.width, 32) else 1, groups=graph.width)
        graph.convolve(width, 1)
    return graph.save(1000, folder / "mobilenet.onnx")
