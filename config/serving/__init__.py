"""The inside of `payonce web`: an event loop waits for clients, and threads run Django."""
