"""What people have decided: keeping it, reading it from their files, and answering by it."""
