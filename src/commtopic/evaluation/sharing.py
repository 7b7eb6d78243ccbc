from commtopic.evaluation.runs import timed as timed
