"""Running work in batches: here or on Ray, in bounded memory."""
