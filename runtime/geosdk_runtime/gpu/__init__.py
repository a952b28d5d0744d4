"""ONNX models on CUDA and TensorRT."""
