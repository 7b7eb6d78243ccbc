"""Reports, figures and tables for people to read, made from plain data."""
