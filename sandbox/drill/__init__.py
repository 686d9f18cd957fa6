"""The drill: it tries to make PayOnce pay twice, from outside. See docs/drill.md."""
