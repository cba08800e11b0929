"""Plumbing that knows nothing of planning: files, records, processes and threads."""
