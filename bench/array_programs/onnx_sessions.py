"""Loads a model into ONNX Runtime. It imports little, since the peak memory of that is measured."""

import os
from typing import Any

import onnxruntime

THREADS = len(os.sched_getaffinity(0))  # before the driver pins this thread to one core


def load(model: bytes | str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
