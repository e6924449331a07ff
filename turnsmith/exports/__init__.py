"""From trajectories to what people load: rows, Parquet and the card."""
