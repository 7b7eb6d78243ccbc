from commtopic.embedding.devices import in_batches_that_fit

__all__ = ["in_batches_that_fit"]
