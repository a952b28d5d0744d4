"""Naming the install command of a missing extra, before any work is done."""

from importlib.util import find_spec

from geosdk.errors import InputError

_MODULES = {
    "export": ("torch", "transformers", "optimum", "peft"),
    "kb": ("osmium", "requests"),
    "llm": ("llama_cpp", "gguf"),
    "metrics": ("bert_score", "nltk", "rouge_score"),
    "ray": ("ray", "pandas", "pyarrow"),
}


def require(*extras: str, by: str = "This") -> None:
    """``by`` names what needs them, as the subject of a sentence."""
    if missing := [module for extra in extras for module in _MODULES[extra] if find_spec(module) is None]:
        command = f'pip install ".[{",".join(extras)}]"'
        raise InputError(f"{by} needs {', '.join(missing)}; run `{command}` in a checkout of geosdk.")
