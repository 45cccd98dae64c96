"""The search: which settings to try, which fits to prune, and who wins. It trains nothing."""
