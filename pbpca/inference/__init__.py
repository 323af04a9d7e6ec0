"""Optimisers, samplers and their diagnostics. They know nothing of stars."""
