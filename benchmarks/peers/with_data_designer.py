"""Data Designer answers each line of a file once: a seed column and one text column.

python with_data_designer.py URL IN_FLIGHT PROMPTS
"""

import sys
from pathlib import Path

import data_designer.config as dd
import pandas
from data_designer.interface import DataDesigner

url, in_flight, file = sys.argv[1:]
prompts = Path(file).read_text().splitlines()
model = dd.ModelConfig(
    alias="mock",
    model="mock",
    provider="mock",
    skip_health_check=True,
    inference_parameters=dd.ChatCompletionInferenceParams(max_parallel_requests=int(in_flight)),
)
config = dd.DataDesignerConfigBuilder(model_configs=[model])
config.with_seed_dataset(dd.DataFrameSeedSource(df=pandas.DataFrame({"request": prompts})))
config.add_column(dd.LLMTextColumnConfig(name="answer", prompt="{{ request }}", model_alias="mock"))

provider = dd.ModelProvider(name="mock", endpoint=url, api_key="OPENAI_API_KEY")
designer = DataDesigner("artifacts", model_providers=[provider])
designer.set_run_config(dd.RunConfig(display_tui=False, otel_metrics_port=None))
rows = designer.create(config, num_records=len(prompts)).load_dataset()
assert sum(map(bool, rows["answer"].dropna())) == len(prompts)
