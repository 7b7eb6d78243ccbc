from commtopic.evaluation.comparison import notes_of as notes_of
from commtopic.evaluation.comparison import setting_of as setting_of
