"""A local web page for planning on a map by dragging."""
