"""Questions asked of an archive."""
