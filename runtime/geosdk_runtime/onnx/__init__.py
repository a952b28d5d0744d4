"""ONNX Runtime's sessions, and what an ONNX file holds."""
