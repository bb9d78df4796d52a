"""Runs a Hugging Face chat model: one JSON list of messages a line in, one JSON string a line out."""

import json
import sys

from transformers import pipeline


def main(name: str) -> None:
    chat = pipeline("text-generation", model=name, dtype="float32")
    for line in sys.stdin:
        (answer,) = chat(json.loads(line), max_new_tokens=96, do_sample=True, temperature=0.3)
        print(json.dumps(answer["generated_text"][-1]["content"]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
