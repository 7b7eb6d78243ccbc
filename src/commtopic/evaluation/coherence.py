from commtopic.evaluation.metrics import coherence as coherence
