from commtopic.report.pages import comparison_page as comparison_page
from commtopic.report.pages import topic_page as topic_page
