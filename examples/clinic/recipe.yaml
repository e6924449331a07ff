# A plain Python class, with no hints for the planner.
environment:
  kind: python
  target: clinic.py:Clinic
  state: clinic.json
  setup: load
tasks:
  count: 300
