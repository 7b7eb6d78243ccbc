from commtopic.report.contents import Network as Network
from commtopic.report.contents import find_network as find_network
from commtopic.report.contents import has_authors as has_authors
