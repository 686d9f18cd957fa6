"""What every layer uses: locks, the clock, the queue, history, events, cases and errors."""
