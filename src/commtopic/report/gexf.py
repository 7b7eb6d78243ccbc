from commtopic.report.formats import gexf_of as gexf_of
