from commtopic.report.pages import summary_html as summary_html
