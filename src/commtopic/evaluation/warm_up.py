from commtopic.evaluation.runs import warm_up_lda

lda = warm_up_lda
