"""Measure the information in artifacts' words, and explain why some links are hard to find."""
