import pytest
from bertopic.representation import KeyBERTInspired, MaximalMarginalRelevance, TextGeneration

from commtopic.errors import CommtopicError
from commtopic.models.representation import representation_steps, represented

pytestmark = pytest.mark.slow


def with_representation(model, representation_model):
    return represented(model.fitted_.topics, model.to_bertopic(), representation_model)


def generator(write):
    """BERTopic's own text generator, with a function in place of the language model."""
    step = TextGeneration.__new__(TextGeneration)
    vars(step).update(
        model=lambda prompt: [{"generated_text": write(prompt)}],
        prompt="[KEYWORDS]\n[DOCUMENTS]",
        prompts_=[],
        pipeline_kwargs={},
        nr_docs=2,
        diversity=None,
        doc_length=None,
        tokenizer=None,
    )
    return step


@pytest.mark.parametrize(
    "steps",
    [KeyBERTInspired(), [KeyBERTInspired(top_n_words=20), MaximalMarginalRelevance(0.5)]],
    ids=["one", "chain"],
)
def test_bertopics_models_choose_each_topics_words_from_its_own(fitted_model, steps):
    model = fitted_model.reduce_topics(nr_topics=3)
    before, after = model.fitted_.topics, with_representation(model, steps)
    counts = model.fitted_.topic_words
    assert after.words != before.words
    for topic, words in enumerate(after.words):
        assert len(words) == 10
        assert all(counts.counts[topic, counts.words.index(word)] for word, _ in words)


def test_a_text_generator_writes_labels_and_leaves_the_words(fitted_model):
    model = fitted_model.reduce_topics(nr_topics=3)
    step = generator(lambda prompt: f"About {prompt.split(',')[0]}\n")
    before, after = model.fitted_.topics, with_representation(model, step)
    assert after.default_labels == [f"About {words[0][0]}" for words in before.words]
    assert after.words == before.words
    assert all(len(prompt.splitlines()) > 2 and "@" not in prompt for prompt in step.prompts_)


@pytest.mark.parametrize("wrong", [object(), KeyBERTInspired, {"Main": KeyBERTInspired()}, ["mmr"]])
def test_anything_else_is_refused(wrong):
    with pytest.raises(CommtopicError, match="representation_model"):
        representation_steps(wrong)
