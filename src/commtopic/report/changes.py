from commtopic.report.timeline import find_changes as find_changes
