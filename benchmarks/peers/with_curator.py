"""Curator answers each line of a file once, through its `openai` back end.

python with_curator.py URL IN_FLIGHT PROMPTS
"""

import sys
from pathlib import Path

from bespokelabs import curator

url, in_flight, file = sys.argv[1:]
prompts = Path(file).read_text().splitlines()
backend = {
    "base_url": url,
    "max_concurrent_requests": int(in_flight),
    "max_requests_per_minute": 10**7,
    "max_tokens_per_minute": 10**11,
}
rows = curator.LLM(model_name="gpt-4o-mini", backend="openai", backend_params=backend)(prompts)
assert sum(map(bool, rows.dataset["response"])) == len(prompts)
