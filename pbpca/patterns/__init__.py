"""Explanations of a spectrum's peaks. Each gives an evidence and the modes or lines that it expects."""
