"""A ``thorough`` locate with the VLM, against the same model under transformers with its default settings.

    python benchmarks/vlm.py PHOTOS --bundle DIR [--model NAME] [--count N]

The baseline is given the photo alone, with no crops or snippets, and writes as many tokens as geosdk's model did.
geosdk's time is that of the whole ``locate``. Both are warm, on the same threads, and take turns.
"""

import argparse
import time
from pathlib import Path
from statistics import median

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from geosdk import GeoReasoner
from geosdk.locate.vlm import INSTRUCTION
from geosdk_runtime.onnx.session import Compute


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--bundle", required=True, help="a bundle into which --model has been exported")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--count", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(Compute().most_threads)
    processor = AutoProcessor.from_pretrained(options.model)
    model = AutoModelForImageTextToText.from_pretrained(options.model)
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": INSTRUCTION}]}
    prompt = processor.apply_chat_template([turn], add_generation_prompt=True)
    model.generate(**processor(text="Hello", return_tensors="pt"), max_new_tokens=2)

    first, *photos = sorted(options.photos.glob("*.jpg"))
    ratios = []
    with GeoReasoner(options.bundle, effort="thorough") as geo:
        geo.locate(first, use_exif=False)
        for photo in photos:
            start = time.perf_counter()
            found = geo.locate(photo, use_exif=False)
            ours = time.perf_counter() - start
            if not (said := next((clue for clue in found.clues if clue.kind == "vlm"), None)):
                continue
            tokens = len(processor.tokenizer(f"PLACE {{{said.label}}}. {said.snippet or ''}").input_ids)
            start = time.perf_counter()
            inputs = processor(text=prompt, images=[Image.open(photo).convert("RGB")], return_tensors="pt")
            model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens)
            theirs = time.perf_counter() - start
            ratios.append(theirs / ours)
            print(
                f"{photo.name}: transformers {theirs:.1f} s for {inputs['input_ids'].shape[1]} + {tokens} tokens, "
                f"geosdk {ours:.1f} s (the VLM {found.stages['vlm'] / 1000:.1f} s), ratio {ratios[-1]:.1f}"
            )
            if len(ratios) == options.count:
                break
    print(f"Median ratio of {len(ratios)}: {median(ratios):.1f}")


if __name__ == "__main__":
    main()
