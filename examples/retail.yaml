# The bundled shop. To use τ²-bench's own files, name them with the two keys below.
environment:
  kind: retail
  # data: tau2-bench/data/tau2/domains/retail/db.json
  # policy: tau2-bench/data/tau2/domains/retail/policy.md
tasks:
  count: 200
# models:
#   agent: {model: openai/NAME, api_base: "http://127.0.0.1:8000/v1", concurrency: 64}
