"""Running a stage over batches, here or on Ray."""
