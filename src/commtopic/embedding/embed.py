from commtopic.embedding.embedder import Embeddings, checked_embeddings, embeddings_of

__all__ = ["Embeddings", "checked_embeddings", "embeddings_of"]
