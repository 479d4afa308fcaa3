"""What people read: terminal output and the review page."""
