"""The benchmark's rows, a module a subject."""
