"""Blind judging of two systems by people."""
