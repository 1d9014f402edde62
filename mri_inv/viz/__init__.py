"""Figures, tables, pages and videos. They draw scores, and compute none."""
