"""BERTopic's methods that we lack. Asking for one gives an error that names the way."""

from typing import NoReturn


class _Missing:
    """A method that only BERTopic has. Unlike `__getattr__`, this also answers on the class."""

    def __init__(self, remedy: str = "call it on model.to_bertopic()") -> None:
        self._remedy = remedy

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(f"{owner.__name__} has no {self._name}; {self._remedy}")


class BERTopicOnly:
    """The names, as a base class."""

    approximate_distribution = _Missing(
        "get_topic_vectors(docs) gives each post's share in every topic; or use to_bertopic()"
    )
    generate_topic_labels = _Missing()
    get_topic_tree = _Missing()
    push_to_hf_hub = _Missing()
    visualize_approximate_distribution = _Missing()
    visualize_distribution = _Missing()
    visualize_document_datamap = _Missing()
    visualize_hierarchical_documents = _Missing()
    visualize_term_rank = _Missing()
    visualize_topics_per_class = _Missing()
    merge_models = _Missing(
        "add the other posts with update, or give BERTopic.merge_models each to_bertopic()"
    )
    partial_fit = _Missing("add posts with update; to_bertopic() cannot learn online either")
