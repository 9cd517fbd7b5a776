"""From text and a pipeline to checked output. Start at `driver`."""
