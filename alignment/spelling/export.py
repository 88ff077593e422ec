"""Saves a torch network as ONNX: numbers and arithmetic only, which run without torch."""

import io
import warnings
from pathlib import Path

import onnx
import torch


def export_network(
    network: torch.nn.Module,
    inputs: dict[str, tuple[torch.Tensor, list[str]]],
    outputs: list[str],
    notes: dict[str, str],
    path: Path,
) -> None:
    """`inputs` gives each input an example and the names of its leading axes, which may vary."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(example for example, _ in inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: dict(enumerate(axes)) for name, (_, axes) in inputs.items()},
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, notes)
    path.write_bytes(model.SerializeToString())
