"""From files and tables to the standard table of posts."""
