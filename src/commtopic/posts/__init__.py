"""Reading files and tables of posts, and cleaning their text."""
