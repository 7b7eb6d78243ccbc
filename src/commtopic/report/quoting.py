from commtopic.report.quotes import quote_rows as quote_rows
