"""Blind judging of two systems by people, as in the paper's Table 3."""
