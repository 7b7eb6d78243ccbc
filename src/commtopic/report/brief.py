from commtopic.report.pages import brief_of as brief_of
