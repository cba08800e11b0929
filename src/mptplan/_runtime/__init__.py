"""Plumbing that knows nothing of planning: compiling, working memory, files, threads and processes."""
