from commtopic.evaluation.trial import mask_words as mask_words
