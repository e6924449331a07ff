"""distilabel answers each line of a file once. Its concurrency is the size of a batch.

python with_distilabel.py URL IN_FLIGHT PROMPTS
"""

import sys
from pathlib import Path

from distilabel.models import OpenAILLM
from distilabel.pipeline import Pipeline
from distilabel.steps import LoadDataFromDicts
from distilabel.steps.tasks import TextGeneration

if __name__ == "__main__":
    url, in_flight, file = sys.argv[1:]
    data = [{"instruction": prompt} for prompt in Path(file).read_text().splitlines()]
    with Pipeline(name="benchmark", cache_dir="cache") as pipeline:
        load = LoadDataFromDicts(data=data, batch_size=int(in_flight))
        model = OpenAILLM(model="mock", base_url=url)
        load.connect(TextGeneration(llm=model, input_batch_size=int(in_flight)))
    rows = pipeline.run(use_cache=False)["default"]["train"]
    assert sum(map(bool, rows["generation"])) == len(data)
