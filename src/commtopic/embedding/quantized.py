from commtopic.embedding.encoders import QuantizedEncoder

__all__ = ["QuantizedEncoder"]
