"""The record as people read it: on the terminal, as Markdown, as a page, and against another."""
