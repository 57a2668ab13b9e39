"""Folders and requirement files, as documents."""
