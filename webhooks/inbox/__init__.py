"""Guard 4: webhooks from providers are stored first, and followed by a worker."""
