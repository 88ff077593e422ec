"""What every layer needs: errors, progress, files and tokens."""
