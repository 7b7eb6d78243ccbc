"""Files and pages for people to read, made from plain tables."""
