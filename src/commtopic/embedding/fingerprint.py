from commtopic.embedding.embedder import PROBES

__all__ = ["PROBES"]
