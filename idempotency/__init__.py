"""Request keys: a repeated request gets its first answer and does nothing again."""
