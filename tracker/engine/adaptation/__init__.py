"""What is learned while running. Only this package changes `Learned` from matches."""
