"""What every page is built from: lists, records, actions, and values in words."""
