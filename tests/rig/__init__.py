"""Throwaway homes, a scripted model, and drivers for the real harnesses."""
