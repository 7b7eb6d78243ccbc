from commtopic.report.outline import spread_posts as spread_posts
