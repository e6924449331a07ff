"""Makes tasks and plays them: the graph, the planner, the writer, the roles and the episode."""
