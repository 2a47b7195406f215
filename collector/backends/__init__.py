"""Backends execute plans. Each is imported only in its own worker process."""
