"""Everything outside the service: the providers, the network, the shop and its customers."""
