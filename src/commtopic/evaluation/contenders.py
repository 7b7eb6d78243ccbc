from commtopic.evaluation.comparison import BERT_POOLINGS as BERT_POOLINGS
